"""Dataclasses to JSON values and back, guided by their annotations."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import is_dataclass
from types import UnionType
from typing import Any, get_args, get_origin, get_type_hints

import numpy as np


def to_json(value: Any) -> Any:
    if is_dataclass(value):
        return {name: to_json(item) for name, item in vars(value).items()}
    if isinstance(value, Mapping):  # as pairs: JSON would turn a number into a name
        return {"pairs": to_json(value.items())}
    if np.iterable(value) and not isinstance(value, str):
        return [to_json(item) for item in value]
    return value.item() if isinstance(value, np.generic) else value


def from_json(kind: Any, value: Any) -> Any:
    """Raises TypeError unless the value is of that kind. A union takes the first that fits."""
    origin, arguments = get_origin(kind), get_args(kind)
    if origin is UnionType:
        for option in arguments:
            with suppress(TypeError):
                return from_json(option, value)
    elif origin is Sequence:
        return [from_json(arguments[0], item) for item in from_json(list, value)]
    elif origin is Mapping:
        return dict(from_json(dict, value).get("pairs"))
    elif is_dataclass(kind) and isinstance(kind, type):
        fields = get_type_hints(kind)
        if hasattr(kind, "__post_init__"):  # it checks itself, and may allow more than its hints
            fields = {name: hint | object for name, hint in fields.items()}
        items = from_json(dict, value).items()  # an unknown key is harmless if it says nothing
        given = {name: item for name, item in items if name in fields or item is not None}
        if given.keys() <= fields.keys():
            return kind(**{name: from_json(fields[name], item) for name, item in given.items()})
    elif isinstance(value, {float: int | float, bool: int}.get(kind, kind)):
        return value
    raise TypeError(f"{value!r} is no {kind}")
