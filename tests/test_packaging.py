import os
import re
import shlex
import subprocess
import sys
import zipfile
from pathlib import Path

ROOT = Path(__file__).parents[1]


def test_the_wheel_runs_outside_the_checkout_and_hides_its_kernels(tmp_path):
    build = [sys.executable, "-m", "build", "--wheel", "--no-isolation", "--outdir", tmp_path, ROOT]
    subprocess.run(build, check=True, capture_output=True)
    with zipfile.ZipFile(next(tmp_path.glob("*.whl"))) as wheel:
        wheel.extractall(site := tmp_path / "site")
        assert not [name for name in wheel.namelist() if "__pycache__" in name]
    assert {path.name for path in site.iterdir() if path.suffix != ".dist-info"} == {
        "edge_mevt",
        "firmware_bridge",
    }
    assert (site / "firmware_bridge/firmware/main.c").exists()
    assert (site / "firmware_bridge/edge-mevt-monitor.service").exists()

    (site / "numba.py").write_text("raise ImportError('a wheel must not need numba')")
    script = "import edge_mevt.model.abi as a, edge_mevt.cli.main as m; print(a.KERNELS); m.main()"
    for arguments in (
        ["blank", "--channels", "2", "-o", "m.mevt"],
        ["export", "m.mevt", "--target", "rv32imc", "-o", "out"],
    ):
        command = [sys.executable, "-c", script, *arguments]
        done = subprocess.run(
            command,
            cwd=tmp_path,
            env=os.environ | {"PYTHONPATH": str(site), "EDGE_MEVT_CACHE": str(tmp_path / "cache")},
            capture_output=True,
            text=True,
        )
        assert done.returncode == 0, done.stderr
        assert done.stdout.startswith(str(site))
    assert (
        len(list((tmp_path / "cache").iterdir())) <= 2
    )  # the export, and an unusual host's kernel


def test_the_readmes_commands_run(cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    first_screen = (ROOT / "README.md").read_text().partition("\n## ")[0]
    commands = re.findall(r"^edge-mevt (.*)", first_screen, re.M)
    assert len(commands) >= 4
    for command in commands:
        outcome = cli(*shlex.split(command, comments=True))
        assert outcome.code == 0, outcome.err


def test_few_files_lie_loose_and_no_test_imports_a_benchmark():
    assert len([path for path in (ROOT / "edge_mevt").iterdir() if path.is_file()]) <= 10
    tests = "".join(path.read_text() for path in (ROOT / "tests").rglob("*.py"))
    assert not re.findall(r"^(?:from|import) benchmarks.*", tests, re.M)
