"""Frames of the wanted channels, from lines or from the readings of packets."""

from collections.abc import Collection, Iterable, Sequence

from firmware_bridge.text.account import Account, Aside, Frame
from firmware_bridge.text.bare import BareValues
from firmware_bridge.text.gatherer import Gatherer
from firmware_bridge.text.labels import STAMP, Labeller, is_json, is_reading, named_row, unstamped
from firmware_bridge.text.lines import GARBLED

Record = str | Frame


class Assembler:
    def __init__(
        self,
        channels: Sequence[str],
        fields: Sequence[str] = (),
        missing_words: Collection[str] = (),
        blocks: bool = False,
    ) -> None:
        """`fields` names bare values, if they are not just `channels`.

        `blocks` if any packet or bare line may hold several frames. A line ending in a space may.
        """
        self.account, self._blocks, self._labeller = Account(), blocks, Labeller()
        words = {word.lower() for word in missing_words}
        self.labelled = Gatherer(channels, words, self.account)
        self.bare = BareValues(channels, fields, words, self.account)

    @property
    def channels(self) -> list[str]:
        return self.labelled.channels

    def feed(self, records: Iterable[Record], final: bool = False) -> list[Frame]:
        """`final` if no more will come, so that a frame with holes need wait no longer."""
        account = self.account
        account.frames, account.asides, account.blocks = [], {}, []
        for record in records:
            if not isinstance(record, str):
                (self.bare.take_block if self._blocks else self.bare.take_packet)(record)
            elif (
                (usual := account.shortcut)
                and not self.labelled.waiting
                and (found := usual.pattern.fullmatch(record))
            ):
                if usual.unused:
                    account.leave(usual.unused)
                if usual.stamp:
                    account.asides[len(account.frames)] = {STAMP: float(found[usual.stamp])}
                account.frames.append([float(found[group]) for group in usual.groups])
            elif not self.bare.take_long_block(record):
                self._take(record)
        if final:
            self.labelled.flush()
            self.bare.settle_doubts()
        if account.frames:
            account.last_misfit = ""
        return account.frames

    def _take(self, line: str) -> None:
        if GARBLED.search(line):
            self.account.counts["garbled"] += 1
            return
        stamp, text = unstamped(line.strip(" "))
        aside: Aside = {STAMP: stamp} if stamp else {}
        table = self.bare.table
        if table and table.has_header and self.bare.take_row(table, text, aside) is None:
            return
        fields = self._labeller.fields(text)
        may_be_row = not is_json(text, fields)
        if self.labelled.take(fields, aside) or (may_be_row and self.bare.take_header(text)):
            return
        if labels := [field.label for field in fields if is_reading(field)]:
            self.account.leave(labels)
            self.labelled.attach(fields)
            self.account.last_misfit = ", ".join(dict.fromkeys(labels))[:200]
        elif not may_be_row:
            self.account.counts["messages"] += 1
        elif table or not self.labelled.take(named_row(text), aside):
            self.bare.take_line(text, aside, self._blocks or line.endswith(" "))
