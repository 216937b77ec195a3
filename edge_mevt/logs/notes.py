"""What a reader must own up to: every line that it skips, and every guess that it makes."""

import re
from collections import Counter

from edge_mevt.text import plural

NUMBER = re.compile(
    r"(?<![\w./-])(?<!\d:)[-+]?\d+(?:\.\d+)?(?![\d:/\]-]|[a-f]+\d)"
)  # no word's digits
_RECURS = 5  # times, for a form of line to be readings and not a message
_MAX_FORMS = 1000


class Notes:
    def __init__(self) -> None:
        self.said: list[str] = []
        self._counts: Counter[str] = Counter()
        self._first: dict[str, int] = {}
        self._forms: Counter[str] = Counter()  # of the skipped lines that hold numbers
        self._examples: dict[str, tuple[int, str]] = {}

    def add(self, note: str) -> None:
        if note not in self.said:
            self.said.append(note)

    def count(self, template: str, first: int, lines: int = 1) -> None:
        """For what may recur. The "{}" in `template` becomes a number of lines."""
        self._counts[template] += lines
        self._first[template] = min(first, self._first.get(template, first))

    def skip(self, why: str, line: int, text: str) -> None:
        self.count(f"skipped {{}} {why}", line)
        self.suspect(line, text)

    def suspect(self, line: int, text: str) -> None:
        """Remembers a skipped line, in case it has been wrong to skip its like."""
        form = re.sub(r"[-+]?[\d.]+", "0", text[:500])
        if NUMBER.search(text) and (form in self._forms or len(self._forms) < _MAX_FORMS):
            self._forms[form] += 1
            self._examples.setdefault(form, (line, text[:500]))

    def unexplained(self) -> tuple[int, int, str]:
        """How many numbers are on skipped lines of recurring forms; and the commonest of those."""
        forms = [(form, count) for form, count in self._forms.most_common() if count >= _RECURS]
        total = sum(count * len(NUMBER.findall(self._examples[form][1])) for form, count in forms)
        return (total, *self._examples[forms[0][0]]) if forms else (0, 0, "")

    def sum_up(self) -> None:
        for template, lines in self._counts.items():
            where = f"{'the first ' * (lines > 1)}at line {self._first[template]}"
            self.add(f"{template.replace('{}', plural(lines, 'line'), 1)}, {where}")
