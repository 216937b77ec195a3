from numpy import nan
from numpy.testing import assert_array_equal

BANNER = "=~=~=~=~=~=~= PuTTY log 2024.01.02 10:30:00 =~=~=~=~=~=~=\r\n"
BOOT = "rst:0x1 (POWERON_RESET),boot:0x13 (SPI_FAST_FLASH_BOOT)\r\nsensor ready\r\n"


def test_labelled_values_among_messages(read):
    lines = "".join(f"Thrust: {i}.5lbs, RPM: {90 - i * i}\r\n" for i in range(4))
    got = read(BANNER + "\0\0" + BOOT + lines + "Thrust: 9")
    assert got.names == ["Thrust", "RPM"]
    assert got.frames.tolist() == [[0.5, 90], [1.5, 89], [2.5, 86], [3.5, 81]]
    assert got.lines == [4, 5, 6, 7]
    assert "skipped 3 lines of text" in got.notes
    assert "line 8, which is cut off" in got.notes


def test_a_last_line_is_kept_only_if_it_looks_whole(read):
    assert len(read("hr:70,spo2:98\n" * 3 + "hr:102,spo2:97").frames) == 4
    assert len(read("hr:70,spo2:98\n" * 3 + "hr:102,spo2:9").frames) == 3


def test_teleplot_with_a_lost_line(read):
    got = read(">hr:70\n>spo2:98\n>hr:75\n>hr:72\n>spo2:96\n>hr:71\n>spo2:97\n>hr:60\n")
    assert_array_equal(got.frames, [[70, 98], [75, nan], [72, 96], [71, 97], [60, nan]])
    assert got.lines == [1, 3, 4, 6, 8]


def test_bare_values_among_messages(read):
    got = read(BANNER + BOOT + "1.5,2.5,7\r\n3.5,1.5,2\r\nWiFi lost, retry 2\r\n0.5,4.5,3\r\n")
    assert (got.names, got.lines) == (["x0", "x1", "x2"], [4, 5, 7])


def test_serial_monitor_time_stamps(read):
    got = read("".join(f"10:00:0{i}.250 -> {i % 2},{7 - i}.5\n" for i in range(4)))
    assert got.names == ["x0", "x1"]
    assert (got.frames[1].tolist(), got.corpus.rate()) == ([1, 6.5], 1)


def test_a_labelled_clock_and_a_rare_label(read):
    got = read("".join(f"millis={i * 100} hr={70 + i % 3}\n" for i in range(9)) + "nbp=120\n")
    assert (got.names, got.corpus.rate()) == (["hr"], 10)
    assert "nbp" in got.notes


def test_a_table_with_colons_is_still_a_table(read):
    got = read("at,a,b,note\n" + "".join(f"2024-01-01T10:0{i},1.5,2.5,mode=1\n" for i in range(5)))
    assert got.names == ["a", "b"]
