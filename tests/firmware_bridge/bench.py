"""A board to unplug, and commands to signal."""

import os
import select
import subprocess
import sys
import time
import tty
from contextlib import contextmanager

from tests.support import standard

TIMEOUT = 60  # seconds; only a failing test waits this long


class Board:
    """A pty behind a link, so that it can come back under the same name as a USB port does."""

    def __init__(self, folder):
        self._link = folder / "port"
        self.port = str(self._link)
        self.plug()

    def plug(self):
        self._ends = os.openpty()
        tty.setraw(self._ends[1])
        self._link.symlink_to(os.ttyname(self._ends[1]))

    def unplug(self):
        self._link.unlink(missing_ok=True)
        for end in self._ends:
            os.close(end)
        self._ends = ()

    def send(self, data):
        while data:
            data = data[os.write(self._ends[0], data) :]

    close = unplug


def until(condition, step=lambda: time.sleep(0.01)):
    deadline = time.monotonic() + TIMEOUT
    while not condition():
        assert time.monotonic() < deadline
        step()


def vitals_model(path, **settings):
    """Of two standard normal channels, hr and spo2."""
    standard(2, window=1, channels=["hr", "spo2"], **settings).save(path)
    return path


@contextmanager
def started(*arguments, **options):
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE) | options
    command = [sys.executable, "-m", "edge_mevt", *map(str, arguments)]
    with subprocess.Popen(command, bufsize=0, **pipes) as process:
        try:
            yield process
        finally:
            process.kill()


def line_from(pipe):
    assert select.select([pipe], [], [], TIMEOUT)[0]
    return pipe.readline().decode()


def piped(data, *arguments):
    with started(*arguments) as process:
        out, err = process.communicate(data, TIMEOUT)
        return process.returncode, out.decode(), err.decode()
