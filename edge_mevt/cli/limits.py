"""`--limit NAME=LOW..HIGH`."""

import math
from collections.abc import Sequence

from edge_mevt.errors import EdgeMevtError
from edge_mevt.model.settings import Settings, channel_indices

Ends = tuple[float | None, float | None]


def parse_limit(text: str) -> tuple[str, Ends]:
    name, _, span = text.rpartition("=")
    try:
        low, high = (float(end) if end.strip() else None for end in span.split(".."))
        numbers = [end for end in (low, high) if end is not None]
        if "..." in span or not name.strip() or not all(map(math.isfinite, numbers)):
            raise ValueError
    except ValueError:
        raise EdgeMevtError(
            f"--limit takes NAME=LOW..HIGH, such as coolant=-5..110 or oil=0.5.., not {text!r}"
        ) from None
    if numbers != sorted(numbers):
        raise EdgeMevtError(f"--limit {text!r} has its low end above its high end")
    return name.strip(), (low, high)


def merged_limits(
    settings: Settings, asked: Sequence[tuple[str, Ends]], names: Sequence[str]
) -> dict[str, Sequence[float | None]] | None:
    """The settings' limits with those asked for in their place. Two open ends remove one."""
    limits: dict[str, Sequence[float | None]] = {}
    for pairs in (list((settings.limits or {}).items()), asked):
        chosen = [names[j] for j in channel_indices([name for name, _ in pairs], names)]
        if twice := [name for name in chosen if chosen.count(name) > 1]:
            raise EdgeMevtError(f"--limit names {twice[0]!r} twice: give both ends as LOW..HIGH")
        limits |= {name: ends for name, (_, ends) in zip(chosen, pairs, strict=True)}
    return {name: ends for name, ends in limits.items() if tuple(ends) != (None, None)} or None
