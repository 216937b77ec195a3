import pytest

from edge_mevt.runtime import compiler
from kernels.compiler.stack import deepest


def result(content):
    return compiler.Job("x", lambda: content).result()


def test_the_cache_survives_damage_and_a_disk_that_cannot_be_written(tmp_path, monkeypatch):
    monkeypatch.setenv("EDGE_MEVT_CACHE", str(tmp_path))
    assert result(b"first") == result(b"second") == b"first"
    (entry,) = tmp_path.iterdir()
    entry.write_bytes(entry.read_bytes()[:-1])
    assert result(b"third") == b"third"
    monkeypatch.setenv("EDGE_MEVT_CACHE", str(entry / "under a file"))
    assert result(b"fourth") == b"fourth"


def test_a_function_without_a_stack_size_stops_the_build():
    calls = {"push": ["dot", "llvm.fabs.f32"], "dot": []}
    remarks = "40 stack bytes in function 'push'\n", "8 stack bytes in function 'dot'\n"
    assert deepest(calls, "".join(remarks), padding=1) == 50
    with pytest.raises(RuntimeError, match="no stack size for dot"):
        deepest(calls, remarks[0], padding=0)
