"""Lines of bare cells: which are frames, and which are something else."""

import re
from collections.abc import Collection, Sequence

from firmware_bridge.text.cells import kind_of

BLANK, TEXT, TOTALS, MISFIT = (
    "with no content",
    "of text",
    "of totals",
    "with the wrong number of cells",
)
SUMMARY = (
    r"(?i)^\W*((grand |sub)?totals?|sum|summe|gesamt|mean|average|avg|median|min(imum)?"
    r"|max(imum)?|count|std|stdev)\b"
)


def why_no_frame(
    cells: Sequence[str],
    wanted: Collection[int],
    unread: Collection[int],
    *,
    width: int,
    separator: str,
    has_header: bool,
    named_rows: bool,
) -> str | None:
    """Judges a row that is out of the ordinary. One bad cell does not cost a frame its others.

    `unread` are those of the `wanted` places whose cells make no sense. A table has `named_rows`
    if text leads each.
    """
    if not any(cells):
        return BLANK
    if not named_rows and re.match(SUMMARY, cells[0]):
        return TOTALS
    kinds = [kind_of(cell) for cell in cells]
    filled = [j for j in wanted if j < len(cells) and cells[j]]
    readings = sum(j not in unread and k in ("number", "quantity") for j, k in enumerate(kinds))
    sound = (
        readings
        + sum(k == "time" and j not in unread for j, k in enumerate(kinds))
        + sum(kinds[j] == "missing" for j in filled)
    )

    is_titled = cells[0].startswith("#") or (cells[0][:1].isalpha() and 0 not in wanted)
    is_comment = is_titled and kinds[0] == "text" and not named_rows
    is_event = len(filled) < len(wanted) and not readings and (unread or not sound)
    is_prose = separator == " " or any(" " in cells[j] and kinds[j] == "text" for j in unread)
    if is_comment or is_event or (unread and sound < len(unread) + is_prose):
        return TEXT
    # A short row may have lost any of its cells, unless a header or a time speaks for it.
    lacks_its_end = (
        (has_header or kinds[0] == "time") and filled and not unread and separator != " "
    )
    if any(cells[width:]) or (len(cells) < width and not lacks_its_end):
        return MISFIT
    return None


def header_names(cells: Sequence[str]) -> list[str]:
    """Without the sign of a comment, or the colon of the Serial Plotter's bare labels."""
    return [name.removesuffix(":").strip() for name in (cells[0].lstrip("# "), *cells[1:])]
