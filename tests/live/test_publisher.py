import json
import os
import signal
import subprocess
from pathlib import Path

import jinja2
import pytest

from tests.firmware_bridge.bench import (
    TIMEOUT,
    line_from,
    piped,
    started,
    until,
    vitals_model,
)
from tests.references.killing import kill_repeatedly
from tests.references.plant import MOSQUITTO, Listener, Mosquitto


@pytest.mark.parametrize("ending", [signal.SIGTERM, signal.SIGKILL])
def test_home_assistant_sees_an_alarm_and_acknowledges_it(broker, board, tmp_path, ending):
    model = vitals_model(tmp_path / "bed 4.mevt", latch=True)
    with Listener(broker, "#") as hub:
        hub.publish("out/acknowledge", "stale", qos=1, retain=True)
        with started("monitor", model, board.port, "--mqtt", f"{broker.url}/out") as process:
            until(lambda: hub.texts("availability") == ["online"])
            entities = {entity["name"]: entity for entity in hub.objects("config")}

            def shown(name):
                entity = entities[name]
                texts = [text for topic, text in hub.heard if topic == entity["state_topic"]]
                template = jinja2.Template(entity["value_template"])
                return texts and template.render(value_json=json.loads(texts[-1]))

            board.send(b"\n0,9\n0,0\n")
            until(lambda: shown("Alarm") == "ON")
            assert (shown("Channel"), shown("Reason")) == ("spo2", "too-high")
            assert hub.objects("state")[-1]["latched"]
            hub.publish(entities["Acknowledge"]["command_topic"], "PRESS")
            until(lambda: board.send(b"0,0\n") or shown("Alarm") == "OFF")
            assert [e["event"] for e in hub.objects("events") if e["state"] == "alarm"] == [
                "start",
                "end",
            ]
            process.send_signal(ending)
            until(lambda: hub.texts("availability") == ["online", "offline"])


def test_a_frozen_broker_stalls_nothing_and_loses_nothing(broker, board, tmp_path):
    arguments = "monitor", vitals_model(tmp_path / "m"), board.port, "--timeout", 60
    with Listener(broker) as hub, started(*arguments, "--mqtt", f"{broker.url}/out") as process:
        until(lambda: hub.texts("availability"))
        line_from(process.stdout)
        broker.process.send_signal(signal.SIGSTOP)
        try:
            board.send(b"\n" + b"9,0\n0,0\n" * 300)
            assert sum(",alarm," in line_from(process.stdout) for _ in range(600)) == 300
        finally:
            broker.process.send_signal(signal.SIGCONT)
        until(lambda: len(hub.texts("events")) == 600)
        assert [event["event"] for event in hub.objects("events")] == ["start", "end"] * 300


def test_events_that_nothing_will_deliver_are_a_failure(broker, tmp_path):
    broker.stop()
    arguments = "monitor", vitals_model(tmp_path / "m"), "-", "--mqtt", broker.url
    code, _, err = piped(b"9,0\n0,0\n", *arguments)
    assert (code, "never delivered" in err, "Connection refused" in err) == (1, True, True)
    assert piped(b"9,0\n0,0\n", *arguments, "--state", tmp_path / "state")[0] == 0


def test_publishing_outlives_standard_output(broker, tmp_path):
    arguments = "monitor", vitals_model(tmp_path / "m"), "-", "--mqtt", f"{broker.url}/out"
    with (
        Listener(broker) as hub,
        Path("/dev/full").open("w") as full,
        started(*arguments, "--events", stdout=full) as process,
    ):
        assert b"cannot print events" in process.communicate(b"9,0\n0,0\n", TIMEOUT)[1]
        until(lambda: len(hub.texts("events")) == 2)


def test_kills_and_a_broker_that_comes_and_goes_lose_nothing(need, tmp_path):
    need(MOSQUITTO)
    counts = kill_repeatedly(tmp_path, 6)
    assert counts["events"] and counts["latches checked"]
    for damage in ("events lost", "latches lost", "damaged files", "repeats that differ"):
        assert counts[damage] == 0


def test_tls_is_verified_and_a_password_is_never_shown(need, tmp_path):
    need(MOSQUITTO, "openssl", "mosquitto_passwd")
    for command in (
        "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -keyout key -out cert"
        " -subj /CN=plant -addext subjectAltName=IP:127.0.0.1",
        "mosquitto_passwd -c -b users pump hunter2",
    ):
        subprocess.run(command.split(), cwd=tmp_path, check=True, capture_output=True)
    (tmp_path / "secret").write_text("hunter2\n")
    settings = f"certfile {tmp_path}/cert\nkeyfile {tmp_path}/key\npassword_file {tmp_path}/users"
    sound = {"CA": tmp_path / "cert", "USERNAME": "pump", "PASSWORD_FILE": tmp_path / "secret"}
    with Mosquitto(tmp_path, settings) as broker:
        for host, changes, cause in [
            ("127.0.0.1", {}, ""),
            ("127.0.0.1", {"CA": ""}, "is not trusted"),
            ("localhost", {}, "mismatch"),
            ("127.0.0.1", {"PASSWORD_FILE": "", "PASSWORD": "hunter3"}, "not authorized"),
        ]:
            given = {f"EDGE_MEVT_MQTT_{key}": str(v) for key, v in (sound | changes).items()}
            arguments = vitals_model(tmp_path / "m"), "-", "--mqtt", f"mqtts://{host}:{broker.port}"
            with started("monitor", *arguments, env=os.environ | given) as process:
                said = b"".join(process.communicate(b"9,0\n0,0\n", TIMEOUT)).decode()
            assert (process.returncode, cause in said) == (bool(cause), True), said
            assert "hunter" not in said
