"""An output may replace an earlier one of its kind, and nothing else."""

import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from edge_mevt.errors import EdgeMevtError


class Kind(NamedTuple):
    name: str
    start: bytes  # a pattern

    def made(self, path: Path) -> bool:
        with path.open("rb") as file:
            return bool(re.match(self.start, file.read(1024), re.DOTALL))


MODEL = Kind("a model", rb"MEVT")
SCORES = Kind("a file of scores", rb"(file,)?(recording,)?(time,)?novelty,p,state,")
REPORT = Kind("a report", rb"<!doctype html>.*<title>Scan with ")
PICTURE = Kind("a PNG picture", rb"\x89PNG")
RECORDING = Kind("empty, and a recording cannot be made again", rb"$^")


def check_outputs(outputs: Mapping[Kind, Path | None], inputs: Sequence[Path] = ()) -> None:
    """Before the work, so that a slip costs neither a log nor a long wait."""
    places = []
    for kind, output in outputs.items():
        if output is None or (output.exists() and not (output.is_file() or output.is_dir())):
            continue
        if output.is_dir() or not output.parent.is_dir():
            problem = "it is a folder" if output.is_dir() else f"there is no folder {output.parent}"
            raise EdgeMevtError(f"cannot write {output}: {problem}")
        if output.resolve() in places:
            raise EdgeMevtError(f"{output} is named for two outputs")
        places.append(output.resolve())
        if output.is_file() and any(path.exists() and output.samefile(path) for path in inputs):
            raise EdgeMevtError(f"{output} is an input, and writing to it would destroy it")
        if output.is_file() and output.stat().st_size and not kind.made(output):
            raise EdgeMevtError(f"{output} exists and is not {kind.name}: name a new file")
