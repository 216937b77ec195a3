import json
import struct

import numpy as np
import pytest

from edge_mevt import load
from edge_mevt.cli.main import main
from edge_mevt.live import hil
from edge_mevt.live.hil import compare, emulated
from edge_mevt.model.codec import for_device
from firmware_bridge.device import Device, Refused
from firmware_bridge.link import Link
from firmware_bridge.packets import Kind, encode
from tests.firmware_bridge.bench import vitals_model
from tests.references.simulated import noise
from tests.support import resealed, standard

VITALS = ["hr", "spo2"]


@pytest.fixture(scope="module")
def emulator(need):
    need("arm-none-eabi-gcc", "qemu-system-arm")


@pytest.fixture(scope="module")
def icu(data, tmp_path_factory):
    """A model of a patient's first 1,500 minutes, and the whole recording."""
    log, folder = data / "physionet2009_hypotension/H1/a40439n.csv", tmp_path_factory.mktemp("icu")
    (folder / "start.csv").write_text("".join(log.read_text().splitlines(True)[:1500]))
    options = ["--columns", "HR,RESP,SpO2", "--missing", "0", "--components", "3", "--p", "0.2"]
    options += ["--limit", "HR=..90"]  # so that it alarms whatever the fitted levels are
    with pytest.raises(SystemExit, match="0"):
        main(["fit", str(folder / "start.csv"), "-o", str(folder / "model"), *options])
    return folder / "model", log


@pytest.fixture
def log(tmp_path):
    np.savetxt(tmp_path / "log.csv", noise(400), delimiter=",", header="hr,spo2", comments="")
    return tmp_path / "log.csv"


@pytest.fixture(scope="module")
def port(emulator):
    with emulated(standard(channels=VITALS).model, "cortex-m4f") as port:
        yield port


@pytest.mark.parametrize("cpu", ["cortex-m4f", "cortex-m0"])
def test_an_icu_recording_matches_bit_for_bit(cli, emulator, icu, cpu):
    code, out, _ = cli("hil", *icu, "--emulate", cpu, "--frames", 1000, "--json")
    result = json.loads(out)
    assert (code, result["frames"], result["mismatches"]) == (0, 1000, 0)
    assert result["in_alarm"] > 0


def test_an_altered_result_fails(cli, port, log, tmp_path):
    model = vitals_model(tmp_path / "model")
    code, out, _ = cli("hil", model, log, "--port", port, "--frames", 20, "--alter", 7)
    assert code == 1
    assert "1 mismatch\n  frame 7:" in out


@pytest.mark.parametrize("kind", [["--learn", 200], ["--peaks", "--learn", 30]])
def test_a_device_learns_what_the_host_does(cli, emulator, log, tmp_path, kind):
    blank, learnt = tmp_path / "blank", tmp_path / "learnt"
    assert cli("blank", "--channels", "hr,spo2", "-o", blank, *kind).code == 0
    assert cli("hil", blank, log, "--emulate", "cortex-m4f", "--save-learnt", learnt).code == 0
    assert load(learnt).stream().scan(noise(100) + 50).alarm[-1]


def test_a_failed_or_interrupted_upload_leaves_the_model_running(port):
    old, frames = standard(channels=VITALS), noise(6).astype("<f4")
    new = for_device(standard(p=0.01, channels=VITALS).model)
    damaged = new[:-1] + bytes([new[-1] ^ 1])
    with Link(port, 115200) as link:
        device = Device(link)
        room = device.hello().model_room
        device.upload(for_device(old.model))
        verdicts = [device.score(frame.tobytes()).verdict for frame in frames[:3]]
        for bad in (damaged, new[:100], bytes(room + 4)):
            with pytest.raises(Refused):
                device.upload(bad)
        link.write(encode(Kind.UPLOAD, 40_000, struct.pack("<I", 0) + new[:200]))
        link.write(encode(Kind.UPLOAD, 40_001, struct.pack("<I", 200) + new[200:400])[:50])
        verdicts += [device.score(frame.tobytes()).verdict for frame in frames[3:]]
    assert b"".join(verdicts) == old.stream().scan(frames).records.tobytes()


def test_a_lost_reply_does_not_score_a_frame_twice(port):
    with Link(port, 115200) as link:
        device, read, losing = Device(link), link.read, []

        def lossy():
            data = read()
            return b"" if losing and not device.resent else data

        link.read = lossy
        result = compare(
            standard(channels=VITALS), device, [[noise(30)]], lambda _: losing.append(True)
        )
    assert device.resent >= 1
    assert result.mismatches == 0


def test_firmware_with_a_shorter_verdict_must_be_rebuilt(cli, port, log, tmp_path, monkeypatch):
    ask = Device._ask
    monkeypatch.setattr(Device, "_ask", lambda *request: ask(*request)[:16])
    code, _, err = cli("hil", vitals_model(tmp_path / "model"), log, "--port", port)
    assert code == 2 and "too old" in err and "rebuild the firmware" in err


def test_firmware_of_another_format_must_be_rebuilt(cli, port, log, tmp_path, monkeypatch):
    monkeypatch.setattr(hil, "for_device", lambda model: resealed(for_device(model), version=3))
    code, _, err = cli("hil", vitals_model(tmp_path / "model"), log, "--port", port)
    assert code == 2 and "another format" in err and "rebuild the firmware" in err


def test_a_missing_tool_is_named_with_its_package(cli, log, tmp_path, monkeypatch):
    model = vitals_model(tmp_path / "model")
    monkeypatch.setenv("PATH", str(tmp_path))
    code, _, err = cli("hil", model, log, "--emulate", "cortex-m0")
    assert code == 2
    assert "apt install gcc-arm-none-eabi libnewlib-arm-none-eabi qemu-system-arm" in err


def test_without_a_device_it_names_both_options(cli, log, tmp_path):
    code, _, err = cli("hil", vitals_model(tmp_path / "model"), log)
    assert code == 2
    assert "--port, or a CPU with --emulate" in err
