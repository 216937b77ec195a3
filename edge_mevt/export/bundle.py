"""The files of an export."""

import re
import textwrap
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from importlib.metadata import version
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from edge_mevt.arrays import Floats
from edge_mevt.errors import EdgeMevtError
from edge_mevt.export.objects import audit, static_library, without_notes
from edge_mevt.export.self_test import self_test
from edge_mevt.export.targets import find_target
from edge_mevt.files import write_file
from edge_mevt.model.abi import ENTRY_POINTS, FEATURE, FORMAT, HEADER, KERNELS, KINDS, Reason, Shape
from edge_mevt.model.bank import Bank
from edge_mevt.model.bounds import open_bounds
from edge_mevt.model.codec import encode, for_device
from edge_mevt.model.detectors.mixture import MixtureBody
from edge_mevt.model.model import Model, plain_channels
from edge_mevt.model.settings import check_count
from edge_mevt.runtime.compiler import build_object, translate
from edge_mevt.runtime.reasons import WORDS
from edge_mevt.runtime.vetting import state_size
from edge_mevt.text import render


class Capacity(NamedTuple):
    """The largest model that a generic build takes."""

    channels: int
    components: int
    window: int


@dataclass(frozen=True)
class Bundle:
    files: dict[str, bytes]
    sizes: dict[str, int]  # bytes of kernel, model, state and stack, as far as they are known
    helpers: Sequence[str]
    worst_instructions: int | None  # of a push, on a Cortex-M

    def write(self, folder: Path) -> None:
        for name, content in self.files.items():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            write_file(folder / name, content)


class _Kernel(NamedTuple):
    """Of source, the costs are the compiler's to tell."""

    file: str
    content: bytes
    sizes: Mapping[str, int] = {}
    helpers: Sequence[str] = ()
    worst_instructions: int | None = None


def default_name(text: str) -> str:
    """A C prefix made from a file's name."""
    name = re.sub(r"[^a-z0-9]+", "_", text.lower()).strip("_")[:32]
    return name if _is_name(name) else f"model_{name}".rstrip("_")


def _is_name(name: str) -> bool:
    return bool(re.fullmatch(r"[a-z][a-z0-9_]{0,39}", name)) and not name.startswith("edge_mevt")


def bundle(
    model: Model,
    target_name: str,
    name: str,
    capacity: Capacity | None = None,
    arduino: bool = False,
) -> Bundle:
    """Specialised to the model's shape, unless given a capacity."""
    if not _is_name(name):
        raise EdgeMevtError(
            f"the name {name!r} must be up to 40 lower-case letters, digits and underscores, "
            "starting with a letter but not with edge_mevt"
        )
    target = find_target(target_name)
    shape, state_bytes = _room(model, capacity)
    shape = shape._replace(names=model.name_hashes[0], name_set=model.name_hashes[1])
    calls = [call for call in ENTRY_POINTS if model.front_end or "samples" not in call]
    device_model, is_source = for_device(model), arduino or target_name == "c"
    if is_source:
        kernel = _Kernel(f"{name}_kernel.c", translate(shape, name, calls))
    else:
        kernel = _library(target, shape, name, calls, (capacity or model).window)
    frames, steps, waveform_test = self_test(model)
    values: dict[str, Any] = {
        "name": name,
        "NAME": name.upper(),
        "version": version("edge-mevt"),
        "target": "any C compiler" if is_source else target_name,
        "gcc": target["gcc"],
        "kernel": kernel.file,
        "is_source": is_source,
        "words": {field: place for place, field in enumerate(HEADER.names or ())},
        "hosted": "-none-" not in target.get("triple", ""),
        "shape": shape,
        "state_size": state_bytes,
        "stack_size": kernel.sizes.get("stack"),
        "worst_instructions": kernel.worst_instructions,
        "model_size": len(device_model),
        "model": _words(device_model),
        "channels": [_c_string(channel) for channel in model.names],
        "reasons": [_c_string(WORDS[reason]) for reason in Reason],
        "centres": _c_floats(model.channels["centre"]),
        "prototypes": {call: " ".join(ENTRY_POINTS[call].split()) for call in calls},
        "test_values": frames.size,
        "test_frames": _words(frames.tobytes()),
        "test_steps": [(*step[:3], _words(step.verdict).strip()) for step in steps],
        "front_end": model.front_end,
        "axes": [_c_string(axis) for axis in model.axes],
        "waveform_test": waveform_test
        and (
            waveform_test.samples,
            _c_floats(waveform_test.scale)[0],
            _words(waveform_test.verdict).strip(),
        ),
    }
    sources = {
        "edge_mevt.h": (KERNELS / "edge_mevt.h").read_bytes(),
        f"{name}_detector.h": _render("detector.h", **values),
        f"{name}_detector.c": _render("detector.c", **values),
        kernel.file: kernel.content,
    }
    folder = "src/" * arduino
    files = {folder + file: content for file, content in sources.items()}
    files["CMakeLists.txt"] = _render("CMakeLists.txt", folder=folder, **values)
    if is_source:
        files["zephyr/module.yml"] = _render("module.yml", **values)
    if arduino:
        files |= {f: _render(f, **values) for f in ("library.properties", "library.json")}
        files["examples/first_verdict/first_verdict.ino"] = _render("example.ino", **values)
    else:
        files["example.c"] = _render("example.c", **values)
    files[f"{'extras/' * arduino}{name}.mevt"] = encode(model)
    sizes = {"model": len(device_model), "state": state_bytes, **kernel.sizes}
    sizes = {part: sizes[part] for part in ("kernel", "model", "state", "stack") if part in sizes}
    return Bundle(files, sizes, kernel.helpers, kernel.worst_instructions)


def _library(
    target: dict[str, Any], shape: Shape, name: str, calls: Sequence[str], window: int
) -> _Kernel:
    built = build_object(target, shape, name, calls, window)
    contents = audit(built.code)
    archive = static_library(
        built.code if "linux" in target["triple"] else without_notes(built.code),
        contents.entry_points,
    )
    sizes = {"kernel": contents.flash, "stack": built.stack}
    return _Kernel(
        f"lib{name}_kernel.a", archive, sizes, contents.helpers, built.worst_instructions
    )


def _room(model: Model, capacity: Capacity | None) -> tuple[Shape, int]:
    """The kernel's shape, and the bytes of state that the largest model it takes would need."""
    if capacity is None:
        return model.shape, state_size(model)
    n, K, window = capacity
    check_count("the capacity in channels", n, model.shape.channels, FORMAT["MAX_CHANNELS"])
    check_count("the capacity in components", K, model.shape.components, FORMAT["MAX_COMPONENTS"])
    check_count("the capacity of the window", window, model.window, FORMAT["MAX_WINDOW"])
    # A kind of detector costs flash, so only the model's is built.
    kinds = KINDS | FEATURE["WAVEFORM"]
    shape = Shape(n, K, FEATURE["ALL_FEATURES"] & ~kinds | model.shape.features)
    # The samples' buffers are the same whatever the detector.
    plain = replace(model, bank=None)
    buffers = state_size(plain) - state_size(model := replace(plain, front_end=None))
    widest = replace(model, channels=plain_channels(n), bounds=open_bounds(n), window=window)
    own_kind = replace(widest, body=model.body.largest(n), bank=None)
    fitted = replace(widest, body=MixtureBody(np.empty(0)).largest(n), bank=Bank.idle(n))
    ranks = {1, min(2, window)}  # a window of rank 1 is laid out differently
    sizes = (state_size(replace(one, rank=k)) for one in (own_kind, fitted) for k in ranks)
    return shape, max(sizes) + buffers


def _render(template: str, /, **values: Any) -> bytes:
    return render(Path(__file__).with_name("templates") / f"{template}.j2", **values)


def _c_floats(values: Floats) -> list[str]:
    return [f"{np.format_float_scientific(x, trim='0')}f" for x in values.astype(np.float32)]


def _words(data: bytes) -> str:
    words = ", ".join(f"0x{word:08x}u" for word in np.frombuffer(data, "<u4").tolist())
    return textwrap.fill(words, 100, initial_indent="    ", subsequent_indent="    ")


def _c_string(text: str) -> str:
    """All but the plainest characters are escaped: no quote, comment or trigraph gets through."""
    plain = re.compile(r"[A-Za-z0-9 _.,()\[\]%+-]")
    return (
        '"' + "".join(chr(b) if plain.match(chr(b)) else f"\\{b:03o}" for b in text.encode()) + '"'
    )
