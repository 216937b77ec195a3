"""The logs that a list of files and folders stands for."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager
from pathlib import Path
from typing import Any, TypeVar

from edge_mevt.errors import EdgeMevtError, NoReadings
from edge_mevt.logs.outputs import SCORES
from edge_mevt.logs.reader import WAVEFORMS

_Opened = TypeVar("_Opened", bound=AbstractContextManager[Any])
_TABLES = (
    *(".csv", ".tsv", ".txt", ".log", ".dat", ".lvm", ".gz", ".parquet"),
    *(".json", ".jsonl", ".ndjson", ".xlsx", ".xlsm", ".xls", ".ods"),
)
_UNSEEN = ("readme", "license", "licence", ".", "~$")


def log_files(paths: Sequence[Path]) -> list[Path]:
    """The files named, with each folder replaced by what may be logs in it."""
    return [file for path in paths for file in (_candidates(path) if path.is_dir() else [path])]


def are_waveforms(paths: Sequence[Path]) -> bool:
    files = log_files(paths)
    return 2 * sum(file.suffix.lower() in WAVEFORMS for file in files) > len(files)


def open_logs(
    paths: Sequence[Path], opened: Callable[[Path], _Opened], tell: Callable[[Path, str], None]
) -> Iterator[_Opened]:
    """Each is open until the next is asked for. A folder's strays are passed over, and told of."""
    for path in paths:
        strays, files = 0, log_files([path])
        for file in files:
            try:
                if file != path and SCORES.made(file):
                    raise NoReadings(f"{file} holds scores")
                log = opened(file)
            except NoReadings as error:
                if (strays := strays + 1) == len(files):
                    raise
                tell(file, f"passed over, since it {str(error).removeprefix(f'{file} ')}")
                continue
            with log:
                yield log


def _candidates(folder: Path) -> list[Path]:
    files = [
        path
        for path in sorted(folder.iterdir())
        if path.suffix.lower() in _TABLES + WAVEFORMS
        and not (path.name.lower().startswith(_UNSEEN) or path.is_dir())
    ]
    if not files:
        raise EdgeMevtError(f"{folder} holds no logs ({', '.join(_TABLES + WAVEFORMS)})")
    return files
