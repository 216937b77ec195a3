"""`export`."""

from pathlib import Path
from typing import Annotated, Any

import typer

from edge_mevt.cli import common
from edge_mevt.cli.common import say, say_json, say_table
from edge_mevt.errors import EdgeMevtError
from edge_mevt.export.targets import NAMES
from edge_mevt.runtime.vetting import load_model


def _capacity(what: str) -> Any:
    return typer.Option(help=f"{what} of a generic build; implies --generic.", metavar="N")


def _refuse_clobbering(folder: Path, files: dict[str, bytes], header: str) -> None:
    """An export may replace an earlier one of its name, but not a project's CMakeLists.txt."""
    if folder.exists() and not folder.is_dir():
        raise EdgeMevtError(f"{folder} is a file, and an export is a folder")
    if any(Path(name).name == header and (folder / name).exists() for name in files):
        return
    for name, content in files.items():
        if (path := folder / name).is_file() and path.read_bytes() != content:
            raise EdgeMevtError(f"{path} would be overwritten: give the export a folder of its own")


def export(
    model: common.ModelPath,
    output: Annotated[Path, typer.Option("-o", "--output", metavar="DIR", help="Folder to fill.")],
    target: Annotated[
        str | None,
        typer.Option(help=f"{', '.join(NAMES)}. c is source for any chip.", metavar="CPU"),
    ] = None,
    name: Annotated[
        str | None, typer.Option(help="Prefix of the C names. Default: the model file's name.")
    ] = None,
    generic: Annotated[
        bool, typer.Option("--generic", help="Take any model up to a capacity, not one shape.")
    ] = False,
    max_channels: Annotated[int | None, _capacity("Channels (8)")] = None,
    max_components: Annotated[int | None, _capacity("Components (16)")] = None,
    max_window: Annotated[int | None, _capacity("Window (120)")] = None,
    arduino: Annotated[
        bool, typer.Option("--arduino", help="C source as an Arduino and PlatformIO library.")
    ] = False,
    json: common.Json = False,
) -> None:
    """Write the kernel, the model and a C header for firmware. Needs no cross compiler."""
    from edge_mevt.export.bundle import Capacity, bundle, default_name

    if not (target or arduino):
        raise EdgeMevtError(f"give --arduino, or a --target: {', '.join(NAMES)}")
    loaded, capacity = load_model(model), None
    asked = (max_channels, max_components, max_window)
    if generic or asked != (None, None, None):
        shape = loaded.shape
        roomy = (max(shape.channels, 8), max(shape.components, 16), max(loaded.window, 120))
        capacity = Capacity(*(d if a is None else a for a, d in zip(asked, roomy, strict=True)))
    name = name or default_name(model.stem)
    with common.working("Compiling"):
        made = bundle(loaded, (target or "c").lower(), name, capacity, arduino)
    _refuse_clobbering(output, made.files, f"{name}_detector.h")
    made.write(output)

    sizes = made.sizes
    if json:
        facts = {"files": list(made.files), "bytes": sizes, "soft_float_helpers": made.helpers}
        say_json(facts | {"worst_instructions": made.worst_instructions})
        return
    say(f"Wrote {output}:")
    say_table([(file,) for file in made.files])
    say("It needs, besides the self-test and the channels' names:")
    uses = {"Flash": ("kernel", "model"), "RAM": ("state", "stack")}
    rows = {memory: tuple(filter(sizes.get, parts)) for memory, parts in uses.items()}
    say_table(
        [
            (memory, f"{sum(sizes[part] for part in parts):,} bytes",
             " + ".join(f"{part} {sizes[part]:,}" for part in parts))
            for memory, parts in rows.items()
        ]
    )  # fmt: skip
    if "kernel" not in sizes:
        say("The kernel's code and stack add to those, as your compiler makes them.")
    if made.helpers:
        say("The toolchain's soft-float routines add to both.")
    if made.worst_instructions:
        allowance = ", with an allowance for libgcc's routines" * bool(made.helpers)
        say(
            f"A push takes at most {made.worst_instructions:,} instructions: the longest path "
            f"through its machine code{allowance}."
            + " Making its frame from samples adds to that."
            * bool(loaded.front_end)
        )
