import numpy as np
import pytest

from edge_mevt.errors import EdgeMevtError
from edge_mevt.logs.corpus import read_corpus
from edge_mevt.logs.folders import log_files
from edge_mevt.logs.options import ReadOptions


@pytest.mark.parametrize(
    ("name", "shape", "start"),
    [
        ("messy_logs/arduino_gas_sensors.txt", (3188, 6), [0, 609270.83, 191.4]),
        ("messy_logs/arduino_greenhouse_labelled_text.txt", (21, 4), [96, 19, 122, 15]),
        ("messy_logs/arduino_sd_bad_clock.txt", (16451, 2), [85, 26.8]),
        ("messy_logs/campbell_toa5_daily.dat", (57, 12), [13.04, 0, 17, 2.432]),
        ("messy_logs/hobo_semicolon_decimal_comma.txt", (103, 2), [7.87, 100]),
        ("messy_logs/putty_motor_thrust_stand.log", (124, 6), [0, 0.01, 25.91, -1.7, 0.3, 0]),
        ("messy_logs/romraider_ecu_decimal_comma.csv", (4235, 4), [14, 860, 0.38, 0.98]),
        ("skab/other/9.csv", (1144, 8), [0.226518, 0.268177]),
        ("physionet2009_hypotension/C2/a40260n.csv", (2861, 9), [0, 0]),
        ("tennessee_eastman/d00_te.dat", (960, 52), [0.24889, 3702.3]),
        ("cmapss/train_FD001.txt.gz", (20631, 24), [-0.0007, -0.0004, 100]),
    ],
)
def test_rows_and_channels(data, read, name, shape, start):
    frames = read(data / name).frames
    assert (frames.shape, frames[0, : len(start)].tolist()) == (shape, start)


def test_bedside_monitors(data):
    corpus = read_corpus(log_files([data / "bidmc"]), None, ReadOptions(), keep_sparse=False)
    frames = np.concatenate([recording.frames for recording in corpus.recordings])
    assert (corpus.names, corpus.rate()) == (["HR", "PULSE", "RESP", "SpO2"], 1)
    assert (len(frames), np.isnan(frames).sum(axis=0).tolist()) == (25493, [4, 128, 153, 128])


def test_drives_share_all_channels_despite_garbled_names(data):
    corpus = read_corpus(log_files([data / "kit_obd2"]), None, ReadOptions(), keep_sparse=False)
    assert [r.frames.shape for r in corpus.recordings] == [
        (rows, 10) for rows in (14570, 11216, 6829, 10176)
    ]
    assert 8 < corpus.rate() < 12


def test_a_transposed_table_is_refused(data, read):
    with pytest.raises(EdgeMevtError, match="500 columns but 52 rows"):
        read(data / "tennessee_eastman/d00.dat")
