"""Fills the folder that is its argument with what a wheel carries ready-made.

That is the IR, so that no user runs numba, and the kernel for any shape on the usual hosts.
"""

import sys
import zlib
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from edge_mevt.runtime.compiler import Job, ir_job, object_job
from edge_mevt.runtime.kernel import ALL_ENTRY_POINTS, ANY_SHAPE, USUAL_HOSTS


def _write(job: Job) -> None:
    Path(sys.argv[1], job.name).write_bytes(zlib.compress(job.result()))


if __name__ == "__main__":
    kernels = [object_job(host, ANY_SHAPE, "edge_mevt", ALL_ENTRY_POINTS) for host in USUAL_HOSTS]
    with ThreadPoolExecutor() as pool:
        list(pool.map(_write, [ir_job(simd=True), ir_job(simd=False)]))
        list(pool.map(_write, kernels))
