"""What a reader must own up to: every line that it skips, and every guess that it makes."""

from collections import Counter

from edge_mevt.text import plural


class Notes:
    def __init__(self) -> None:
        self.said: list[str] = []
        self._counts: Counter[str] = Counter()
        self._first: dict[str, int] = {}

    def add(self, note: str) -> None:
        if note not in self.said:
            self.said.append(note)

    def count(self, template: str, first: int, lines: int = 1) -> None:
        """For what may recur. The "{}" in `template` becomes a number of lines."""
        self._counts[template] += lines
        self._first[template] = min(first, self._first.get(template, first))

    def sum_up(self) -> None:
        for template, lines in self._counts.items():
            where = f"{'the first ' * (lines > 1)}at line {self._first[template]}"
            self.add(f"{template.format(plural(lines, 'line'))}, {where}")
