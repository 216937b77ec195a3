import random
import subprocess
import zlib
from itertools import pairwise
from pathlib import Path

from hypothesis import example, given
from hypothesis import strategies as st

from firmware_bridge.emulator import FIRMWARE
from firmware_bridge.packets import (
    MAX_PAYLOAD,
    Packet,
    PacketDecoder,
    Sequencer,
    cobs_decode,
    cobs_encode,
    encode,
    encode_readings,
)
from tests.references.faulty_link import inject_faults

packets = st.builds(
    Packet, st.integers(0, 255), st.integers(0, 65535), st.binary(max_size=MAX_PAYLOAD)
)


@given(st.lists(st.integers(0, 600), max_size=4))
@example([254])
@example([254, 0, 253, 508])
def test_cobs_round_trips_without_zeros(runs):
    data = b"\0".join(b"\x07" * run for run in runs)
    assert 0 not in cobs_encode(data)
    assert cobs_decode(cobs_encode(data)) == data


def test_the_documented_packet():
    wire = encode_readings(7, [72.0, 98.0]).hex(" ")
    assert wire in (Path(__file__).parents[2] / "docs/protocol.md").read_text()


@given(st.lists(st.tuples(st.binary(max_size=400), packets)), st.lists(st.integers(0, 2000)))
def test_packets_survive_noise_between_them_and_any_split(stream, cuts):
    wire, decoder = b"".join(noise + encode(*packet) for noise, packet in stream), PacketDecoder()
    pieces = (wire[a:b] for a, b in pairwise([0, *sorted(cuts), None]))
    assert [p for piece in pieces for p in decoder.feed(piece)] == [p for _, p in stream]


@given(packets.filter(lambda packet: len(packet.payload) < 40))
def test_no_flipped_bit_gives_another_packet(packet):
    wire = encode(*packet)
    for bit in range(8 * len(wire)):
        damaged = bytearray(wire)
        damaged[bit // 8] ^= 1 << bit % 8
        assert PacketDecoder().feed(bytes(damaged) + b"\0") in ([], [packet])


def test_sequence_numbers_wrap_repeat_and_restart():
    sequencer = Sequencer()
    numbers = [65533, 65535, 65535, 0, 1, 0, 500, 0, 1]
    new = [sequencer.is_new(Packet(1, number, bytes([i > 6]))) for i, number in enumerate(numbers)]
    assert new == [True, True, False, True, True, False, True, True, True]
    assert (sequencer.lost, sequencer.repeated, sequencer.restarts) == (499, 2, 1)


def test_counters_agree_with_faults_injected_on_a_pty():
    injected, found = inject_faults(70_000)  # enough for the sequence numbers to wrap
    assert found == injected
    assert min(injected[name] for name in ("lost", "corrupt", "repeated")) > 500


def _hostile(rng):
    size = rng.choice([0, 1, 249, 250, 251, 259, 260, 261, 262, 600, rng.randrange(300)])
    body = bytes([rng.choice([1, 1, 1, 2])]) + rng.randbytes(3 + size)
    body = body.replace(b"\0", rng.choice([b"\0", b"\1"]))
    body = body.replace(b"\xff", b"\0") if rng.random() < 0.2 else body
    body = body[: rng.randrange(4)] if rng.random() < 0.05 else body
    wire = bytearray(cobs_encode(body + zlib.crc32(body).to_bytes(4, "little")) + b"\0")
    for _ in range(rng.choice([0, 0, 1, 5])):
        start = rng.randrange(len(wire) + 1)
        wire[start : start + rng.randrange(3)] = rng.randbytes(rng.randrange(3))
    return bytes(wire)


def test_the_c_codec_agrees_with_python_under_sanitizers(need, tmp_path):
    need("gcc")
    sources = [Path(__file__).with_name("echo.c"), FIRMWARE / "packet.c"]
    flags = "-std=c99 -O1 -Wall -Wextra -Werror -fsanitize=address,undefined -fno-sanitize-recover"
    program = tmp_path / "echo"
    subprocess.run(["gcc", *flags.split(), f"-I{FIRMWARE}", *sources, "-o", program], check=True)
    rng = random.Random(0)
    wire = b"".join(_hostile(rng) for _ in range(30_000)) + rng.randbytes(1 << 20)
    echoed = subprocess.run([program], input=wire, stdout=subprocess.PIPE, check=True).stdout
    intact = PacketDecoder().feed(wire)
    assert len(intact) > 5000
    assert echoed == b"".join(encode(*packet) for packet in intact)
