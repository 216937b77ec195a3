"""What an export holds builds as it stands."""

import io
import json
import re

import pytest
from elftools.elf.elffile import ELFFile

from edge_mevt import EdgeMevtError, NoveltyDetector
from edge_mevt.export.bundle import bundle, default_name
from edge_mevt.export.objects import audit
from edge_mevt.export.targets import NAMES, TARGETS, find_target
from tests.export.programs import STRICT, run, tools
from tests.support import standard


@pytest.fixture
def saved(tmp_path):
    standard().save(tmp_path / "d.mevt")
    return tmp_path / "d.mevt"


def run_c(source, folder, inputs=""):
    (folder / "main.c").write_text(source)
    run(f"cc -std=c99 {STRICT} main.c {inputs} -o main", folder)
    return run("./main", folder)


@pytest.mark.parametrize(
    "target", ["c", "host", "armv7-linux", "cortex-m0", "cortex-m4f", "rv32imc"]
)
def test_the_example_builds_with_the_command_at_its_top(need, tmp_path, target):
    need(tools(target)[0])
    bundle(standard().model, target, "d").write(tmp_path)
    command = (tmp_path / "example.c").read_text().splitlines()[1].removeprefix(" *")
    run(f"{command} -std=c99 {STRICT} -Wl,--no-warn-rwx-segments", tmp_path)
    if target in ("c", "host"):
        assert run("./a.out", tmp_path).startswith(b"state 2, novelty")


def test_the_example_says_why_it_alarms(need, tmp_path):
    need("cc")
    bundle(standard(channels=["oil", "rpm"], limits={"oil": (1, None)}).model, "host", "d").write(
        tmp_path
    )
    run("cc example.c d_detector.c libd_kernel.a", tmp_path)
    assert run("./a.out", tmp_path).endswith(b"alarm: oil past its limit\n")


def test_two_exports_link_into_one_program_by_cmake(need, tmp_path):
    need("cmake", "make", "c++")
    bundle(standard().model, "host", "d").write(tmp_path / "d")
    bundle(NoveltyDetector.blank(3).model, "host", "e").write(tmp_path / "e")
    (tmp_path / "CMakeLists.txt").write_text(f"""
        cmake_minimum_required(VERSION 3.13)
        project(both C CXX)
        add_compile_options({STRICT})
        add_subdirectory(d)
        add_subdirectory(e)
        add_executable(both both.cpp)
        target_link_libraries(both d::detector e::detector)
    """)
    (tmp_path / "both.cpp").write_text("""
        #include "d_detector.h"
        #include "e_detector.h"
        int main() { d_state d; e_state e;
                     return d_self_test(&d, sizeof d) || e_self_test(&e, sizeof e); }
    """)
    for command in ("cmake -B build", "cmake --build build", "build/both"):
        run(command, tmp_path)


def test_cmake_cross_compiles_the_example(need, tmp_path):
    need("cmake", "make", "arm-none-eabi-gcc")
    bundle(standard().model, "cortex-m4f", "d").write(tmp_path)
    gcc, flags = TARGETS["cortex-m4f"]["gcc"].split(" ", 1)
    options = f"-DCMAKE_SYSTEM_NAME=Generic -DCMAKE_C_COMPILER={gcc} '-DCMAKE_C_FLAGS={flags}'"
    link = "-DCMAKE_EXE_LINKER_FLAGS=--specs=nosys.specs"
    run(f"cmake -B build {options} {link}", tmp_path)
    run("cmake --build build", tmp_path)
    assert (tmp_path / "build/example").exists()


@pytest.mark.parametrize("language", ["cc -std=c99", "c++ -x c++ -std=c++11", "c++ -x c++"])
def test_the_header_is_clean(need, tmp_path, language):
    need(language.split()[0])
    bundle(standard().model, "host", "d").write(tmp_path)
    run(f"{language} {STRICT} -fsyntax-only d_detector.c", tmp_path)


def test_hostile_channel_names_stay_text(need, tmp_path):
    need("cc")
    names = ['"}; int broken = {"', "*/ #error\n\\", "??/ %s\x001 é温度 {{ 7*7 }}"]
    bundle(standard(3, channels=names).model, "host", "d").write(tmp_path)
    writes = [
        f"fwrite(d_channel_names[{j}], 1, {len(name.encode()) + 1}, stdout);"
        for j, name in enumerate(names)
    ]
    source = f'#include <stdio.h>\n#include "d_detector.h"\nint main(void) {{ {"".join(writes)} }}'
    printed = run_c(source, tmp_path, "d_detector.c libd_kernel.a")
    assert printed.decode() == "\0".join(names) + "\0"


@pytest.mark.parametrize("target", ["host", "aarch64-linux", "armv7-linux"])
def test_linux_objects_link_into_a_shared_library(need, tmp_path, target):
    need(tools(target)[0])
    bundle(standard().model, target, "d").write(tmp_path)
    flags = "-shared -fPIC -Wl,-z,text,-z,defs,--fatal-warnings"
    run(f"{find_target(target)['gcc']} {flags} d_detector.c libd_kernel.a -o d.so", tmp_path)


@pytest.mark.parametrize(
    ("source", "complaint"),
    [
        ("float expf(float); float f(float x) { return expf(x); }", "outside: expf"),
        ("double f(double x) { return x * x; }", "outside: __aeabi_dmul"),
        ("double f(float x) { return x; }", "outside: __aeabi_f2d"),
        ("int f(void) { static int calls; return calls++; }", "writable globals, in .bss"),
        ("int calls = 1;", "writable globals, in .data"),
    ],
)
def test_the_audit_refuses(need, tmp_path, source, complaint):
    need("arm-none-eabi-gcc")
    run(f"{TARGETS['cortex-m0']['gcc']} -O1 -x c -c - -o f.o", tmp_path, source.encode())
    with pytest.raises(EdgeMevtError, match=complaint):
        audit((tmp_path / "f.o").read_bytes())


def test_exporting_needs_no_toolchain(cli, saved, tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", "")
    name = "n" + re.sub(r"\W", "", tmp_path.parent.name)[-20:].lower()  # so that none is cached
    done = cli("export", saved, "--target", "cortex-m4f", "-o", tmp_path, "--name", name, "--json")
    report = json.loads(done.out)
    assert all((tmp_path / file).exists() for file in report["files"])
    assert report["soft_float_helpers"] == []
    library = (tmp_path / f"lib{name}_kernel.a").read_bytes()
    assert ELFFile(io.BytesIO(library[library.index(b"\x7fELF") :])).get_machine_arch() == "ARM"


@pytest.mark.parametrize("target", ["cortex-m0", "cortex-m4f", "rv32imc"])
def test_an_object_has_no_section_that_an_sdk_would_refuse(need, tmp_path, target):
    need(tools(target)[0])
    bundle(standard().model, target, "d").write(tmp_path)
    (tmp_path / "sdk.ld").write_text(
        "SECTIONS { .text : { *(.text* .*rodata* .sdata* .ARM.exidx*) } "
        "/DISCARD/ : { *(.ARM.attributes .eh_frame .glue* .vfp11* .v4_bx .*plt .rel* .*got*) } }"
    )
    link = (
        "-nostdlib -T sdk.ld -Wl,--orphan-handling=error,--unresolved-symbols=ignore-all -u d_push"
    )
    run(f"{TARGETS[target]['gcc']} {link} libd_kernel.a", tmp_path)
    library = (tmp_path / "libd_kernel.a").read_bytes()
    assert not ELFFile(io.BytesIO(library[library.index(b"\x7fELF") :])).has_section(
        ".riscv.attributes"
    )


@pytest.mark.parametrize(
    ("options", "complaint"),
    [
        ("--target z80", ", ".join(NAMES)),
        ("--target esp32", "c is source for any chip"),
        ("", "give --arduino, or a --target"),
        ("--target host --name 9lives", "starting with a letter"),
        ("--target host --max-channels 1", "from 2 to 64"),
    ],
)
def test_a_bad_request_is_explained(cli, saved, tmp_path, options, complaint):
    done = cli("export", saved, "-o", tmp_path / "out", *options.split())
    assert (done.code, complaint in done.err) == (2, True)
    assert not (tmp_path / "out").exists()


def test_an_export_replaces_only_an_earlier_one(cli, saved, tmp_path):
    export = ("export", saved, "--target", "host", "-o")
    (tmp_path / "CMakeLists.txt").write_text("mine")
    assert "would be overwritten" in cli(*export, tmp_path).err
    assert (tmp_path / "CMakeLists.txt").read_text() == "mine"
    assert "is a file" in cli(*export, saved).err
    assert cli(*export, tmp_path / "out").code == 0
    standard(p=0.1).save(saved)
    assert cli(*export, tmp_path / "out").code == 0


def test_any_file_name_gives_a_c_name():
    names = ["Pump 3 (new)", "2024", "温度", "edge_mevt"]
    assert list(map(default_name, names)) == [
        "pump_3_new",
        "model_2024",
        "model",
        "model_edge_mevt",
    ]
