from itertools import pairwise

import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_array_equal

from firmware_bridge.source import Survey
from firmware_bridge.text.assembler import Assembler
from firmware_bridge.text.discovery import discover
from firmware_bridge.text.lines import MAX_LINE, LineSplitter

CHANNELS = ["hr", "spo2"]
FORMS = [
    *("{},{}\n", "{}\t{}\n", "{} {}\r\n", "hr:{},spo2:{}\r\n", "SpO2:{1} HR:{0}\r\n"),
    *(">hr:{}\n>spo2:{}\n", "hr: {} bpm, spo2: {} %\n", "{} {} \n"),
]
BOOT = [
    "rst:0x1 (POWERON_RESET),boot:0x13 (SPI_FAST_FLASH_BOOT)",
    *(f"load:0x{0x3FFF0018 + 4 * i:x},len:{1044 * i}" for i in range(4)),
    "entry 0x400806b4",
]
MESSAGES = [*BOOT, "\x1b[0;32mI (312) wifi: 3 retries left\x1b[0m", "Sensor v1.2 ready", "12:30:01"]
numbers = st.floats(allow_nan=False) | st.integers(-999, 999)


@pytest.mark.parametrize("form", FORMS)
@given(
    st.lists(st.tuples(st.lists(st.sampled_from(MESSAGES), max_size=2), numbers, numbers)),
    st.lists(st.integers(0, 500)),
)
def test_each_convention_with_messages_and_any_split(form, stream, cuts):
    wire = "".join("\n".join([*said, form.format(a, b)]) for said, a, b in stream).encode()
    splitter, assembler, frames = LineSplitter(mid_stream=False), Assembler(CHANNELS), []
    for start, end in pairwise([0, *sorted(cuts), None]):
        frames += assembler.feed(splitter.feed(wire[start:end]))
    assert frames == [[a, b] for _, a, b in stream]


@given(st.lists(st.text("0123456789.,:=>-e \tnahrspo§|\0é\u0663", max_size=20)))
def test_any_text_gives_whole_frames_or_none(lines):
    assert all(len(frame) == 2 for frame in Assembler(CHANNELS).feed(lines))
    discover(lines)


@given(
    st.from_regex(
        r"spo2: ?(-?[0-9.]{1,4}|nan)[, \t]{1,2}hr: ?(-?[0-9.]{1,4}|nan)[, \t]?", fullmatch=True
    )
)
def test_the_shortcut_for_usual_lines_changes_nothing(line):
    practised = Assembler(CHANNELS)
    practised.feed(["spo2:1,hr:2"])
    assert_array_equal(practised.feed([line]), Assembler(CHANNELS).feed([line]))


def test_a_block_is_several_frames():
    assert Assembler(CHANNELS).feed(["1 2 3 4 ", "1 2 3 4", "1 2 3 "]) == [[1, 2], [3, 4]]


def test_bare_values_follow_the_fields_or_a_header():
    assert Assembler(CHANNELS, ["ms", "spo2", "hr"]).feed(["5,98,72"]) == [[72, 98]]
    assert Assembler(CHANNELS).feed(["ms,SpO2,HR", "5,98,72"]) == [[72, 98]]


def test_a_variable_that_never_came_is_missing():
    frames = Assembler(CHANNELS).feed([">hr:1", ">hr:2", ">spo2:3"])
    assert_array_equal(frames, [[1, float("nan")], [2, 3]])


def test_what_began_before_the_port_opened_is_no_reading():
    assert LineSplitter(mid_stream=True).feed(b"2,98\n72,98\n") == ["72,98"]
    assembler = Assembler(CHANNELS)
    assembler.labelled.resynchronise()
    assert assembler.feed([">spo2:1", ">hr:2", ">spo2:3"]) == [[2, 3]]


def test_the_end_of_an_overlong_line_is_no_reading():
    splitter = LineSplitter(mid_stream=False)
    assert splitter.feed(b"1" * (MAX_LINE + 1)) + splitter.feed(b"1,2\n3,4\n") == ["3,4"]
    assert splitter.overlong == 1


@pytest.mark.parametrize(
    "line", ["hr:7\x002", "\ufffdhr:1", "1,2\x01", "", "retry 2", "Error code,5"]
)
def test_damaged_lines_are_messages(line):
    assert Assembler(CHANNELS).feed([line], final=True) == []


@pytest.mark.parametrize("form", ["hr:{},spo2:{}\n", ">hr:{}\n>spo2:{}\n"])
@pytest.mark.parametrize("wanted", [None, 2])
def test_a_boot_banner_is_not_taken_for_the_channels(form, wanted):
    lines = [*MESSAGES, *(form.format(72, 98) * 5).splitlines()]
    assert Survey(wanted).channels(([line], 0.0) for line in lines) == CHANNELS
