"""Dates and times of day, however they are spelt."""

import re
from datetime import date
from functools import cache, lru_cache
from math import nan
from typing import Any

DAY = 86400
ORDERS = ("dmy", "mdy", "ymd")  # in which a date of digits may be meant

CLOCK = re.compile(
    r"(?<![\d+])(\d\d?):(\d\d?)(?::(\d\d?(?:[.,:]\d+)?))?"
    r"(?:(?<=\.\d{3}),\d{3}(?=\]|$))?(?: ?([ap])\.? ?m\b\.?)?",
    re.I,
)
_ZONE = re.compile(r" ?(?:(?:UTC|GMT)?([-+])(\d\d):?(\d\d)\b|Z\b|UTC|[A-Z]{2,4}T\b)")
_RESPELLINGS = [
    (re.compile(pattern), plain)
    for pattern, plain in {
        # As in the names of files: 2004.02.12.10.32.39, 20040212_103239.
        r"^((?:19|20)\d\d)[-._]?([01]\d)[-._]?([0-3]\d)"
        r"[-._T ]?([0-2]\d)[-._]?([0-5]\d)[-._]?([0-5]\d)Z?$": r"\1-\2-\3 \4:\5:\6",
        r"(\d+)年(\d+)月(\d+)日": r"\1-\2-\3",
        r"^\d\d?:\d\d\.\d+$": r"0:\g<0>",  # a stopwatch's minutes
        r" \([^\d()]+\)| at\b|(?<=/\d{4}):": " ",
    }.items()
]
_WORD = r"(?:[^\W\d_]{3,}\.?|[^\W\d_]{2}\.)"
_DIGITS = re.compile(r"(\d{1,4})([-/.]) ?(\d\d?)\2 ?(\d{1,4})\.?")
_WORDS = (
    rf"\d\d?\.?[-/ ]?{_WORD}[-/, ]*\d\d(?:\d\d)?|{_WORD} +\d\d?,? +\d{{4}}|\d{{4}}-{_WORD}-\d\d"
)
_YEARLESS = rf"{_WORD} +\d\d?|\d\d?[- ]{_WORD}|\d\d?[-/]\d\d?"
_DATE = re.compile(rf"(?:{_WORD},? +)?(?:{_DIGITS.pattern}|{_WORDS})")  # perhaps after a weekday
_BESIDE_A_CLOCK = re.compile(rf"{_DATE.pattern}|(?:{_WORD},? +)?(?:{_YEARLESS})|")
_AROUND = "[]T,-_ \t'\""

# These match a name's words, each followed by a space.
UNIT_WORD = (
    r"([nuµμm]?s|[um]?secs?|(milli|micro|nano)?seconds?|millis|micros|min(ute)?s?|hours?|days?) "
)
TIME_WORD = r"(time|times?tamp|date|datetime|epoch|unix|utc|elapsed|uptime|zeit(stempel)?|tiempo) "
TIME_NAME = re.compile(
    rf"({TIME_WORD})+(stamp )?(in )?({UNIT_WORD}|h )?|t {UNIT_WORD}|millis |micros |x value "
)


def words(name: str) -> list[str]:
    return re.findall(r"[^\W\d_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).lower())


def spelt(name: str) -> str:
    return "".join(f"{word} " for word in words(name))


def is_time(text: str) -> bool:
    day, clock = halves(text)
    return bool((_DATE if clock is None else _BESIDE_A_CLOCK).fullmatch(day))


def halves(text: str) -> tuple[str, float | None]:
    """What should be the date, and the seconds from its midnight in UTC if there is a clock."""
    for spelling, plain in _RESPELLINGS:
        text = spelling.sub(plain, text)
    if not (clock := CLOCK.search(text)):
        return text.strip(_AROUND[:2] + _AROUND[5:]), None
    hour, minute, after = int(clock[1]), int(clock[2]), text[clock.end() :]
    second = float(re.sub("[,:]", ".", clock[3] or "0"))
    seconds = 3600 * hour + 60 * minute + second if hour < 25 and max(minute, second) < 61 else nan
    if clock[4]:
        seconds += 3600 * (hour % 12 - hour + 12 * (clock[4] in "pP"))
    if zone := _ZONE.match(after):
        after = after[zone.end() :]
        if zone[1]:
            seconds -= int(f"{zone[1]}1") * (3600 * int(zone[2]) + 60 * int(zone[3]))
    before = text[: clock.start()].lstrip("[ '\"").rstrip(_AROUND)
    return f"{before} {after.strip(_AROUND)}".strip(), seconds


def instants(text: str) -> list[float]:
    """Seconds since 1970 under each of ORDERS, or NaN. A time of day counts from midnight.

    Only steps matter, so 01/02 need not be guessed: a step is the smallest that any order gives.
    """
    day, clock = halves(text)
    if not day:
        return [nan if clock is None else clock] * len(ORDERS)
    return [midnight + (clock or 0) for midnight in _midnights(day)]


def shortest(step: Any, dated: bool) -> Any:
    """A step, or an array of them. Between times of day it may pass midnight."""
    return step if dated else step + DAY * (step < -DAY / 2)


@lru_cache(1024)
def _midnights(day: str) -> list[float]:
    if digits := _DIGITS.search(day):
        parts = digits[1], digits[3], digits[4]
        return [_midnight(**dict(zip(order, parts, strict=True))) for order in ORDERS]
    found = _BESIDE_A_CLOCK.fullmatch(day) and _in_any_language().get_date_data(day).date_obj
    return [_midnight(found.year, found.month, found.day) if found else nan] * len(ORDERS)


def _midnight(y: str | int, m: str | int, d: str | int) -> float:
    try:
        return DAY * (date(int(y) + 2000 * (int(y) < 100), int(m), int(d)) - date(1970, 1, 1)).days
    except ValueError:
        return nan


@cache
def _in_any_language() -> Any:
    from dateparser.date import DateDataParser

    return DateDataParser(settings={"PARSERS": ["absolute-time"], "REQUIRE_PARTS": ["day"]})
