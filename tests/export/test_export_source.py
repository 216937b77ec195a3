"""The kernel as C, under every compiler that Debian has."""

import re
import shlex
import subprocess
from functools import cache
from pathlib import Path

import numpy as np
import pytest

from edge_mevt import NoveltyDetector, PeakDetector
from edge_mevt.export.bundle import Capacity, bundle
from edge_mevt.export.targets import TARGETS
from edge_mevt.model.abi import KERNELS
from tests.export.programs import STRICT, Program, run
from tests.references import datasets
from tests.references.chip import our_chip
from tests.references.simulated import noise, vibration
from tests.support import draw, mixture, roughen, standard

SANITISED = "-O1 -fsanitize=address,undefined,float-cast-overflow -fno-sanitize-recover=all"
COMPILERS = {
    "gcc -O0": "host",
    "gcc -O3 -march=native": "host",
    "clang -O2 -march=native": "host",
    f"clang {SANITISED}": "host",
    "tcc": "host",
    f"{TARGETS['cortex-m4f']['gcc']} -O2": "cortex-m4f",
    f"{TARGETS['cortex-m0']['gcc']} -Os": "cortex-m0",
}
ROM = " ".join(f"-Wl,--wrap=__aeabi_f{name}" for name in ("add", "sub", "mul", "div"))
ROM += " " + shlex.quote(str(Path(__file__).with_name("rp2040.c")))


@cache
def case(kind):
    """A detector, a real recording with its own gaps, and any capacity."""
    if kind == "waveform":
        snapshots = datasets.femto()["3_3"][0]
        samples = snapshots[[3, -1]].reshape(-1, 2).astype(np.float32)
        samples[700, 1] = np.nan
        return NoveltyDetector(sample_rate=25_600).fit(snapshots[:40:2]), samples, None
    frames = datasets.icu("H1")[2].frames[:2000]
    frames = np.c_[frames, np.arange(2000) * 3 + np.arange(2000) % 3]  # and a totaliser
    calm = frames[:1000]
    detectors = {
        "default": lambda: NoveltyDetector(p=0.05).fit(calm),
        "everything": lambda: NoveltyDetector(
            9,
            3,
            0.05,
            drift=[1],
            context=[0],
            hold=2,
            missing=99,
            latch=True,
            limits={3: (50, 120)},
        ).fit(calm),
        "paper's": lambda: NoveltyDetector(components=3, tail="exact").fit(calm),
        "gaussian": lambda: NoveltyDetector.blank(5, learn=200),
        "peaks": lambda: PeakDetector(side="both").fit(calm),
    }
    return detectors[kind](), frames, Capacity(6, 32, 40) if kind == "everything" else None


KINDS = ["default", "everything", "paper's", "gaussian", "peaks", "waveform"]


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("compiler", COMPILERS)
def test_it_gives_the_hosts_bits(need, data, tmp_path, compiler, kind):
    need(compiler.split()[0])
    detector, frames, capacity = case(kind)
    program = Program(detector.model, COMPILERS[compiler], tmp_path, capacity, compiler)
    program.agrees(detector, frames)
    program.agrees(detector, roughen(frames))


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("compiler", [None, f"{TARGETS['cortex-m0']['gcc']} -O2"])
def test_gaps_survive_arithmetic_that_takes_nan_for_infinity(need, data, tmp_path, compiler, kind):
    need("arm-none-eabi-gcc")
    detector, frames, capacity = case(kind)
    program = Program(detector.model, "cortex-m0", tmp_path, capacity, compiler, ROM)
    frames = frames.copy()
    frames[300:305] = frames[600:900, 1] = frames[1200::7, 0] = np.nan
    program.agrees(detector, frames)


@pytest.mark.parametrize("kind", KINDS)
def test_it_is_clean_and_needs_no_library(need, data, tmp_path, kind):
    need("gcc", "clang", "xtensa-lx106-elf-gcc")
    detector, _, capacity = case(kind)
    bundle(detector.model, "c", "d", capacity).write(tmp_path)
    flags = f"-std=c99 {STRICT} -Wconversion -c d_kernel.c d_detector.c"
    for compiler in ("gcc -O2", "clang"):
        run(f"{compiler} {flags}", tmp_path)
    # The ESP8266 keeps these routines in its ROM, so its libgcc has none.
    rom = ["addsf3", "subsf3", "mulsf3", "fixsfsi", "floatsisf", "floatunsisf"]
    rom += ["divsi3", "udivsi3", "umodsi3"]
    xtensa = "xtensa-lx106-elf-gcc -Os -mlongcalls -nostdlib -e d_self_test"
    xtensa += "".join(f" -Wl,--defsym=__{name}=0x4000c000" for name in rom)
    run(f"{xtensa} -ffreestanding d_kernel.c d_detector.c -lgcc", tmp_path)
    bare = f"{TARGETS['cortex-m4f']['gcc']} -O2 -nostdlib -e d_self_test"
    run(f"{bare} d_kernel.c d_detector.c", tmp_path)


@pytest.mark.parametrize("flag", ["-ffast-math", "-Ofast", "-ffinite-math-only"])
def test_fast_maths_is_refused(need, tmp_path, flag):
    need("gcc")
    bundle(standard().model, "c", "d").write(tmp_path)
    done = subprocess.run(["gcc", flag, "-c", "d_kernel.c"], cwd=tmp_path, capture_output=True)
    assert done.returncode and b"without -ffast-math" in done.stderr


def test_it_reads_as_the_python_does_less_what_is_unused():
    source = bundle(standard().model, "c", "d").files["d_kernel.c"].decode()
    assert not re.search(r"\bgoto\b|\bdouble\b|judge_peaks|run_tests", source)
    for python in re.findall(r"^def (\w+)|  # (.*)", (KERNELS / "table.py").read_text(), re.M):
        assert "".join(python) in source


def test_the_manual_lists_every_misra_deviation_and_no_other(need, data, tmp_path):
    need("cppcheck")
    found = set()
    for kind in KINDS:
        bundle(case(kind)[0].model, "c", "d", case(kind)[2]).write(tmp_path)
        command = "cppcheck --addon=misra --std=c99 -q -DFLT_MANT_DIG=24 --template={id} ."
        done = subprocess.run(
            [*command.split(), "-iexample.c"],
            cwd=tmp_path,
            capture_output=True,
            text=True,
            check=True,
        )
        found |= set(re.findall(r"misra-c2012-([\d.]+)", done.stderr))
    manual = (KERNELS.parent / "docs/c-source.md").read_text().partition("## MISRA")[2]
    assert found == set(re.findall(r"\d+\.\d+", " ".join(re.findall(r"^\|(.*?)\|", manual, re.M))))


@pytest.mark.parametrize("shape", [(6, 15), (20, 2), None])
def test_it_costs_about_what_the_object_does(need, tmp_path, shape):
    need("arm-none-eabi-gcc")
    if shape:
        frames = draw(mixture(*shape), 3000)
        model = NoveltyDetector(components=shape[1]).fit(frames).model
    else:
        model, frames = (
            NoveltyDetector(sample_rate=8000).fit(vibration(5)).model,
            vibration(1).reshape(-1)[:1536].reshape(2, -1),
        )
    built, source = (
        our_chip(model, tmp_path, as_source=own)[0].instructions(frames[:10]).max()
        for own in (False, True)
    )
    assert source <= 1.3 * built


def test_a_mega_2560_builds_the_sketch_and_passes_the_self_test(need, cli, tmp_path):
    """There an int has 16 bits."""
    need("arduino-builder", "simavr")
    NoveltyDetector(components=2).fit(noise(2000, 3)).save(tmp_path / "d.mevt")
    library, build = tmp_path / "libraries/d_detector", tmp_path / "build"
    assert cli("export", tmp_path / "d.mevt", "--arduino", "-o", library).code == 0
    build.mkdir()
    options = (
        "-hardware /usr/share/arduino/hardware -hardware /usr/share/arduino-builder -tools /usr/bin"
    )
    options += " -libraries libraries -fqbn arduino:avr:mega:cpu=atmega2560"
    options += (
        " -prefs compiler.cpp.extra_flags=-DDECIMAL_DIG=__DECIMAL_DIG__"  # Debian's core needs it
    )
    sketch = library / "examples/first_verdict/first_verdict.ino"
    subprocess.run(
        ["arduino-builder", *options.split(), "-build-path", build, sketch],
        cwd=tmp_path,
        check=True,
    )
    command = ["simavr", "-m", "atmega2560", "-f", "16000000", build / "first_verdict.ino.elf"]
    with subprocess.Popen(
        command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True
    ) as board:
        said = board.stderr.readline()
        board.kill()
    assert "self-test passed" in said


@pytest.mark.parametrize("system", ["ESP_PLATFORM", "ZEPHYR_CURRENT_MODULE_DIR"])
def test_the_library_is_also_a_component_and_a_module(need, tmp_path, system):
    """Against stand-ins for the few CMake commands of those SDKs."""
    need("cmake", "make")
    bundle(standard().model, "rv32imc", "d", arduino=True).write(tmp_path / "d")
    (tmp_path / "main.c").write_text(
        '#include "d_detector.h"\nint main(void) { d_state d; return d_self_test(&d, sizeof d); }'
    )
    (tmp_path / "CMakeLists.txt").write_text(f"""
        cmake_minimum_required(VERSION 3.13)
        project(sdk C)
        add_executable(app main.c)
        function(zephyr_library)
        endfunction()
        function(zephyr_library_sources)
            target_sources(app PRIVATE ${{ARGN}})
        endfunction()
        function(zephyr_include_directories)
            target_include_directories(app PRIVATE ${{ARGN}})
        endfunction()
        function(idf_component_register)
            cmake_parse_arguments(GIVEN "" "" "SRCS;INCLUDE_DIRS" ${{ARGN}})
            zephyr_library_sources(${{GIVEN_SRCS}})
            zephyr_include_directories(${{GIVEN_INCLUDE_DIRS}})
        endfunction()
        set({system} d)
        add_subdirectory(d)
    """)
    for command in ("cmake -B build", "cmake --build build", "build/app"):
        run(command, tmp_path)
    assert "cmake: ." in (tmp_path / "d/zephyr/module.yml").read_text()
