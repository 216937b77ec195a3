"""A simulated pipe, for tests of contexts and of channels that disagree."""

import numpy as np

RIG = ["load", "inflow", "outflow"]


def rig(count, seed=0):
    """The flows follow the load loosely, and each other closely."""
    load, demand, *errors = np.random.default_rng(seed).normal(size=(4, count))
    return np.c_[50 + 5 * load, (100 + 10 * load + 10 * demand + 0.2 * np.array(errors)).T]


def troubled_rig():
    """A small leak from frame 300 to 399, and a load beyond the logs from 800 to 899."""
    frames = rig(1000, seed=1)
    frames[300:400, 2] -= 3
    frames[800:900, 0] += 60
    return frames
