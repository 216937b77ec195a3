"""What every source of readings does: a port, a Modbus device, or a broker's topics."""

from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Sequence
from typing import Self

from firmware_bridge.text.assembler import Record


class Feed(ABC):
    url: str
    fields: Sequence[str] = ()  # the names of a record's bare values, if it knows them
    period: float | None = None  # seconds between records, if it sets them
    is_live = True  # standard input is not: it may hold an old log, and can be made to wait
    ended = False  # only standard input does
    connections = 1
    trouble = ""  # the cause of its latest error

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def expect(self, rate: float | None) -> None:  # noqa: B027
        """The frames per second that a model wants, which matters to a feed that makes frames."""

    @property
    @abstractmethod
    def connected(self) -> bool: ...

    @abstractmethod
    def poll(self) -> Sequence[Record]:
        """What has come. If nothing has, it waits for about POLL seconds."""

    @abstractmethod
    def error_counts(self) -> Counter[str]: ...

    @abstractmethod
    def diagnosis(self) -> str:
        """Why no frames are coming, as far as can be told."""

    @abstractmethod
    def close(self) -> None: ...
