"""A simulated pump that answers Modbus TCP on this machine. It leaks from its 1,200th poll on.

Run: python examples/pump.py PORT
"""

import itertools
import struct
import sys
from collections.abc import Iterator

import numpy as np
from pymodbus.server import StartTcpServer
from pymodbus.simulator import DataType, SimData, SimDevice

LEAK_FROM = 1200


def registers() -> Iterator[tuple[int, ...]]:
    """Flow in l/min as a float, pressure in hundredths of a bar, current in tenths of an amp."""
    rng = np.random.default_rng(0)
    for poll in itertools.count():
        demand, *errors = rng.normal(size=4)
        flow = 120 + 6 * demand + errors[0]
        pressure = 420 - 15 * demand + 3 * errors[1] - 150 * (poll >= LEAK_FROM)
        current = 85 + 4 * demand + errors[2]
        yield struct.unpack(">4H", struct.pack(">fhh", flow, round(pressure), round(current)))


def main(port: int) -> None:
    polls = registers()

    async def advance(_code: int, _start: int, _at: int, _count: int, words: list[int], _: object):
        words[:4] = next(polls)

    block = SimData(0, values=[0] * 4, datatype=DataType.REGISTERS)
    StartTcpServer(SimDevice(1, [block], action=advance), address=("127.0.0.1", port))


if __name__ == "__main__":
    if len(sys.argv) != 2 or not sys.argv[1].isdigit():
        sys.exit(__doc__)
    main(int(sys.argv[1]))
