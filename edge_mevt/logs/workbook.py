"""A spreadsheet as the text of a table, so that its titles and units are read as any other's."""

from pathlib import Path

import polars as pl
from fastexcel import FastExcelError

from edge_mevt.errors import EdgeMevtError, NoReadings
from edge_mevt.logs.notes import Notes
from edge_mevt.text import canonical


def sheet_as_text(content: bytes, path: Path, sheet: str | None, notes: Notes) -> str:
    """Cells between tabs, with a line for each of the sheet's rows."""
    try:
        texts, numbers = _sheets(content, "string"), _sheets(content, "float")
    except (FastExcelError, pl.exceptions.PolarsError) as error:
        cause = str(error).partition("\n")[0]
        raise NoReadings(f"{path} is an archive, or a damaged workbook: {cause}") from None
    counts = {name: sum(column.count() for column in cells) for name, cells in numbers.items()}
    name = max(counts, key=counts.__getitem__)
    if sheet:
        name = next((own for own in counts if canonical(own) == canonical(sheet)), "")
    if not name or (not sheet and 3 * counts[name] < 2 * sum(counts.values())):
        raise EdgeMevtError(f"{path} has the sheets {', '.join(counts)}: choose one with --sheet")
    if len(counts) > 1:
        notes.add(f"read the sheet {name!r}, of {', '.join(counts)}")
    columns = [
        # As text, a number has only nine decimals.
        exact.cast(pl.String)
        .str.strip_suffix(".0")
        .zip_with(
            text.cast(pl.Float64, strict=False).is_not_null() & exact.is_not_null(),
            text.str.strip_prefix("1899-12-31 ").str.replace_all(r"\s+", " "),  # a time of day
        )
        for text, exact in zip(texts[name], numbers[name], strict=True)
        if text.count()
    ]
    return pl.DataFrame(columns).write_csv(separator="\t", include_header=False) if columns else ""


def _sheets(content: bytes, kind: str) -> dict[str, pl.DataFrame]:
    return pl.read_excel(
        content,
        sheet_id=0,
        has_header=False,
        read_options={"dtypes": kind, "skip_rows": 0},
        drop_empty_rows=False,
        drop_empty_cols=False,
        raise_if_empty=False,
    )
