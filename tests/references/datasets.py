"""The public data sets, from the folder that EDGE_MEVT_DATA names. See docs/accuracy.md."""

import os
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import io, signal

from edge_mevt.arrays import Floats, Mask

VITALS = ("HR", "RESP", "SpO2", "ABPMean")
CAR = ("coolant", "manifold", "rpm", "speed", "intake", "air", "throttle", "pedal D", "pedal E")
HEALTHY_CYCLES = 50  # of each engine; the source does not label a fault's onset
TENNESSEE_ONSET = 160
SKAB_TRAINING = 400


class Labelled(NamedTuple):
    frames: Floats
    faulty: Mask


def data_files(pattern: str) -> list[Path]:
    folder = os.environ.get("EDGE_MEVT_DATA")
    if not (folder and (paths := sorted(Path(folder).glob(pattern)))):
        raise SystemExit(f"EDGE_MEVT_DATA must name a folder with {pattern}: see docs/accuracy.md")
    return paths


def icu(group: str) -> list[Labelled]:
    """VITALS by the minute, NaN with the probe off. Group C1 has no hypotension, H1 does."""
    patients = []
    for path in data_files(f"physionet2009_hypotension/{group}/*.csv"):
        table = pd.read_csv(path, quotechar="'", dtype=str)[list(VITALS)]
        readings = table.apply(pd.to_numeric, errors="coerce").to_numpy(float)
        readings = readings[1:] if table["HR"][0] == "bpm" else readings
        frames = np.where(readings == 0, np.nan, readings)
        patients.append(Labelled(frames, _hypotension(frames[:, VITALS.index("ABPMean")])))
    return patients


def _hypotension(pressure: Floats) -> Mask:
    """The challenge's rule: any half hour with 90% of its mean pressures at most 60 mmHg."""
    half_hour = np.ones(30)
    low = np.convolve((pressure > 10) & (pressure <= 60), half_hour, "valid") >= 27
    return np.convolve(low, half_hour) > 0


def cmapss(subset: str) -> list[Floats]:
    """Simulated engines, each run to failure: 3 settings and 21 sensors a cycle."""
    table = np.loadtxt(data_files(f"cmapss/train_{subset}.txt*")[0])
    return np.split(table[:, 2:], np.flatnonzero(np.diff(table[:, 0])) + 1)


def tennessee() -> tuple[Floats, Floats, list[Labelled]]:
    """The simulated plant's training run, its normal test run, and its 21 faulty runs."""
    training = np.loadtxt(data_files("tennessee_eastman/d00.dat")[0]).T
    normal, *faults = map(np.loadtxt, data_files("tennessee_eastman/d??_te.dat"))
    return training, normal, [Labelled(x, np.arange(len(x)) >= TENNESSEE_ONSET) for x in faults]


def skab_normal() -> pd.DataFrame:
    """The pump rig's fault-free run."""
    return pd.read_csv(data_files("skab/anomaly-free/*.csv")[0], sep=";", index_col="datetime")


def skab_experiments() -> list[Labelled]:
    """The 34 labelled runs, with the channels of `skab_normal`."""
    tables = [pd.read_csv(path, sep=";") for path in data_files("skab/*/[0-9]*.csv")]
    return [Labelled(t.iloc[:, 1:9].to_numpy(float), t["anomaly"].to_numpy() > 0) for t in tables]


def rosa() -> tuple[list[Floats], list[Labelled]]:
    """The rotor rig's healthy runs, and its runs with a fault."""
    with np.load(data_files("rosa/runs.npz")[0]) as archive:
        runs = {name: archive[name].astype(float) for name in archive}
    healthy = [run[:, :-1] for name, run in runs.items() if name.startswith("H")]
    others = [run for name, run in runs.items() if not name.startswith("H")]
    return healthy, [Labelled(run[:, :-1], run[:, -1] != 0) for run in others]


def presplit(name: str) -> list[tuple[Floats, Labelled]]:
    """For each file of gecco, batadal or asd: its normal training part and its test part."""
    parts = []
    for path in data_files(f"{name}/*.npz"):
        with np.load(path) as archive:
            test = Labelled(archive["test"].astype(float), archive["label"] == 1)
            parts.append((archive["train"].astype(float), test))
    return parts


def drives() -> list[Floats]:
    """CAR in every tenth row, since the logger repeats each reading for about a second."""
    tables = [pd.read_csv(path).dropna() for path in data_files("kit_obd2/*.csv")]
    return [t.filter(regex="^(?!Time|Ambient)").to_numpy(float)[::10] for t in tables]


def femto() -> dict[str, tuple[Floats, Floats]]:
    """By bearing: snapshots of two axes at 25.6 kHz, and the minutes of life left at each."""
    lives = {path.stem[-3:]: np.load(path) for path in data_files("femto/Bearing*.npz")}
    return {name: (z["x_mg"], (z["t_s"][-1] - z["t_s"]) / 60) for name, z in lives.items()}


def ceiling_fan(speed: str, weights: int) -> Floats:
    """Clips of one second, of three axes at 200 Hz."""
    return np.load(data_files(f"ceiling_fan/fan_0_{speed}_{weights}_weight.npz")[0])["x"]


def cwru(rate: int) -> list[Floats]:
    """The drive end: healthy, then with a fault in the inner race, a ball and the outer race."""
    records = []
    for file, own in {"Normal": 48_000, "IR007": 12_000, "B007": 12_000, "OR007": 12_000}.items():
        variables = io.loadmat(data_files(f"cwru_bearing/{file}*.mat")[0])
        samples = next(v for name, v in variables.items() if name.endswith("DE_time"))
        records.append(signal.resample_poly(samples, rate, own, padtype="mean"))
    return records
