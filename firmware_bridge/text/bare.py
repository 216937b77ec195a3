"""Values without labels go by the names given for them, by a header line, or by their order."""

import re
from collections.abc import Collection, Sequence
from contextlib import suppress

from firmware_bridge.text.account import PLAIN, Account, Aside, Frame, Shortcut
from firmware_bridge.text.cells import Gauge, canonical, kind_of
from firmware_bridge.text.labels import STAMP
from firmware_bridge.text.rows import BLANK, MISFIT, TEXT
from firmware_bridge.text.table import Table, cells_of, header_of

_DOUBTS = 3  # rows
WIDE = 64  # values; no model has more channels


class BareValues:
    def __init__(
        self,
        channels: Sequence[str],
        fields: Sequence[str],
        words: Collection[str],
        account: Account,
    ) -> None:
        self._channels, self._fields, self._words, self._account = channels, fields, words, account
        self._sent = fields or channels
        self._order = _places(channels, self._sent)
        self._numbers = [int(name[1:]) for name in self._sent if re.fullmatch(r"x[0-9]{1,4}", name)]
        self._doubtful: list[tuple[str, Aside]] = []
        self.table: Table | None = None

    def take_packet(self, values: Frame) -> None:
        if len(values) == len(self._sent):
            places, names = self._order, self._sent
        elif len(self._numbers) == len(self._sent) and len(values) == max(self._numbers) + 1:
            places, names = [self._numbers[i] for i in self._order], _numbered(len(values))
        else:
            self._account.misfit(f"{len(values)} values")
            return
        self._account.frames.append([values[i] for i in places])
        if len(places) < len(values):
            self._account.leave(name for j, name in enumerate(names) if j not in places)

    def take_block(self, values: Frame) -> None:
        """One frame after another."""
        width = len(self._sent)
        if len(values) % width:
            self.take_packet(values)
            return
        self._account.frames += map(
            list, zip(*(values[i::width] for i in self._order), strict=True)
        )
        for j in set(range(width)) - set(self._order):
            self._account.leave([self._sent[j]] * (len(values) // width))

    def take_long_block(self, line: str) -> bool:
        """A line of more plain numbers than any model has channels, unless they are numbered."""
        row = max(WIDE, len(self._sent), 1 + max(self._numbers, default=0))
        for separator in (",", None, ";") if len(line) > 2 * row and not self.table else ():
            with suppress(ValueError):
                values = list(map(float, line.strip(" ,;").split(separator)))
                if len(values) > row:
                    self._account.blocks.append(len(self._account.frames))
                    self.take_block(values)
                    return True
        return False

    def take_header(self, line: str) -> bool:
        """If it names every channel, and not as a sentence might."""
        for separator in () if self._fields else ";,\t| ":
            names = header_of(line, separator)
            is_prose = separator == " " and (
                len(names) >= 3 * len(self._channels) or "number" in map(kind_of, names)
            )
            if set(map(canonical, self._channels)) <= set(map(canonical, names)) and not is_prose:
                places = _places(self._channels, names)
                self.table = Table(separator, names, places, self._words, has_header=True)
                self._account.shortcut = None
                self.settle_doubts()
                return True
        return False

    def take_row(self, table: Table, line: str, aside: Aside) -> str | None:
        """Why the line is no frame of this table; or None, and the table is the one to expect."""
        row = table.read(line)
        if isinstance(row, str):
            return row
        self._account.counts["unreadable"] += row.unreadable
        self._account.leave(table.unused)
        self._account.emit(row.frame, {STAMP: row.stamp} if row.stamp else aside)
        if table is not self.table or not self._account.shortcut or table.decimal == ",":
            self._account.shortcut = None if aside else _shortcut(table)
        self.table = table
        return None

    def take_line(self, line: str, aside: Aside, may_be_block: bool) -> None:
        """Any line that is neither labelled nor a header."""
        known = self.table
        if (reason := self.take_row(known, line, aside) if known else TEXT) in (None, BLANK):
            return
        cells, separator = cells_of(line)
        values = [cell for cell in cells if cell and kind_of(cell) not in ("text", "time")]
        # A table that has served gives way only to a row in which nothing is amiss.
        may_change = not known or (not known.has_header and len(values) >= len(self._sent))
        table = self._table_like(cells, separator) if may_change and values else None
        if table and not known and kind_of(cells[0]) == "text" and len(self._doubtful) < _DOUBTS:
            self._doubtful.append((line, aside))
            return
        self.settle_doubts(table)
        if table and (reason := self.take_row(table, line, aside)) is None:
            return
        is_numbers = 0 < len(values) == sum(map(bool, cells))
        if is_numbers and may_be_block and len(values) % len(self._sent) == 0:
            self._account.blocks.append(len(self._account.frames))
            self.take_block([Gauge().read(cell) or 0.0 for cell in values])
        elif is_numbers or reason == MISFIT:
            self._account.misfit(f"{len(cells)} values")
        elif any(cells):
            self._account.counts["garbled" if "\ufffd" in line else "messages"] += 1

    def settle_doubts(self, table: Table | None = None) -> None:
        """Rows that a word leads may be a preamble's settings, unless a table follows at once."""
        for line, aside in self._doubtful:
            self._account.counts["messages"] += not table or bool(self.take_row(table, line, aside))
        self._doubtful = []

    def _table_like(self, cells: list[str], separator: str) -> Table | None:
        """If a row has a cell for each value that is sent: in order or, as x1, by its place."""
        kinds = [kind_of(cell) for cell in cells]
        width = len(cells) - (not cells[-1])  # a line may end in its separator
        untimed = [j for j, kind in enumerate(kinds) if kind != "time"]
        readings = [j for j in untimed if j < width and kinds[j] != "text"]
        numbered = self._numbers if readings[-1:] == sorted(self._numbers)[-1:] else []
        for own in ([j for j in untimed if j < width], untimed, readings, numbered):
            if len(own) == len(self._sent):
                names = _numbered(max(width, max(own) + 1))
                for place, name in zip(own, self._sent, strict=True):
                    names[place] = name
                return Table(separator, names, [own[i] for i in self._order], self._words)
        return None


def _numbered(count: int) -> list[str]:
    return [f"x{j}" for j in range(count)]


def _places(channels: Sequence[str], names: Sequence[str]) -> list[int]:
    """An exact spelling settles names that differ only in case."""
    plain = list(map(canonical, names))
    return [
        names.index(name) if name in names else plain.index(canonical(name)) for name in channels
    ]


def _shortcut(table: Table) -> Shortcut | None:
    if table.decimal == "," or len(table.clock) > 1:
        return None
    pattern = re.compile(f"{re.escape(table.separator)} ?".join([PLAIN] * len(table.names)))
    groups = [place + 1 for place in table.places]
    return Shortcut(pattern, groups, table.unused, table.clock[0] + 1 if table.clock else 0)
