"""Why a channel is in alarm, in words for people. Files spell a reason as `str` does."""

from collections.abc import Sequence
from typing import Any

from edge_mevt.model.abi import Reason

WORDS = {
    Reason.NONE: "",
    Reason.TOO_HIGH: "too high",
    Reason.TOO_LOW: "too low",
    Reason.OUT_OF_LINE: "out of line with the others",
    Reason.SPIKE: "spiked",
    Reason.NOISY: "noisy",
    Reason.TOO_QUIET: "too quiet",
    Reason.PAST_LIMIT: "past its limit",
}


def in_words(reason: Reason, partner: int, names: Sequence[str]) -> str:
    """To follow the channel's name."""
    return f"out of line with {names[partner]}" if partner >= 0 else WORDS[reason]


def named_cause(channel: int, reason: Reason, partner: int, names: Sequence[str]) -> dict[str, Any]:
    """As JSON has it."""
    return {
        "channel": names[channel] if channel >= 0 else None,
        "reason": str(reason) if reason else None,
        "partner": names[partner] if partner >= 0 else None,
    }
