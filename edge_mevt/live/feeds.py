"""From what a user calls a source to a feed. Each protocol's library loads only if it is used."""

from collections.abc import Sequence
from pathlib import Path

from firmware_bridge.feed import Feed
from firmware_bridge.source import Receiver


def open_feed(source: str, baud: int, wanted: Sequence[str]) -> Feed:
    """The `wanted` channels, if known, are picked from the topics under a wildcard."""
    if source.lower().startswith("mqtt") and "://" in source:
        from edge_mevt.live.wildcard import WildcardFeed
        from firmware_bridge.broker import Address
        from firmware_bridge.topics import TopicFeed

        address = Address.parse(source)
        if address.has_wildcard:
            return WildcardFeed(address, wanted)
        return TopicFeed(address)
    if source.lower().endswith(".toml"):
        from firmware_bridge.modbus import ModbusFeed

        return ModbusFeed(Path(source))
    return Receiver(source, baud)
