"""Refitting so that the new model runs on firmware that was exported for an old one."""

from typing import Any

from edge_mevt.errors import EdgeMevtError
from edge_mevt.model.abi import FEATURE, KINDS
from edge_mevt.model.model import Model
from edge_mevt.model.settings import Settings
from edge_mevt.runtime.vetting import state_size


def is_migrated(model: Model) -> bool:
    """Whether it began in format 1, whose firmware takes no model that is fitted today."""
    return model.identity_salt != 0


def settings_like(old: Model, changes: dict[str, Any]) -> Settings:
    """The old model's settings with its choices fixed, then the user's changes."""
    if old.shape.features & KINDS:
        raise EdgeMevtError(
            "--like takes a model that fit made, not a blank one or a peak detector"
        )
    settings = vars(old.settings).copy()
    settings["components"] = old.shape.components
    if old.bounds is None and not is_migrated(old):
        settings["drift"] = "off"
    if changes.keys() & {"p", "false_alarms"}:
        settings["p"] = settings["false_alarms"] = None
    return Settings(**settings | changes)


def check_like(new: Model, old: Model) -> None:
    lacking = new.shape.features & ~old.shape.features
    extra = [name for name, bit in FEATURE.items() if bit.bit_count() == 1 and bit & lacking]
    differences = {
        "other channels": list(map(str.casefold, new.names)) != list(map(str.casefold, old.names)),
        "another number of components": new.shape.components != old.shape.components,
        f"features that it lacks ({', '.join(extra).lower()})": bool(extra),
    }
    differences["a longer window"] = not any(differences.values()) and state_size(new) > state_size(
        old
    )
    if found := [what for what, differs in differences.items() if differs]:
        raise EdgeMevtError(f"the old model's firmware cannot take {' or '.join(found)}")
