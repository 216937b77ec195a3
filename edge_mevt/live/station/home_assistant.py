"""The messages from which Home Assistant makes a device."""

from collections.abc import Iterator
from typing import Any

_ENTITIES = {
    "alarm": ("binary_sensor", "{{ 'ON' if value_json.alarm else 'OFF' }}"),
    "state": ("sensor", "{{ value_json.state }}"),
    "channel": ("sensor", "{{ value_json.channel or 'none' }}"),
    "reason": ("sensor", "{{ value_json.reason or 'none' }}"),
    "novelty": ("sensor", "{{ value_json.novelty }}"),
    "acknowledge": ("button", ""),
}
_CLASSES = {"alarm": {"device_class": "problem"}, "novelty": {"state_class": "measurement"}}


def discovery(node: str, topic: str, title: str) -> Iterator[tuple[str, dict[str, Any]]]:
    """A topic and a configuration for each entity."""
    for name, (component, template) in _ENTITIES.items():
        shared = {
            "name": name.capitalize(),
            "unique_id": f"{node}-{name}",
            "availability_topic": f"{topic}/availability",
            "device": {"identifiers": [node], "name": title, "model": "edge_mevt"},
        }
        own = (
            {"state_topic": f"{topic}/state", "value_template": template}
            if template
            else {"command_topic": f"{topic}/acknowledge"}
        )
        yield (
            f"homeassistant/{component}/{node}/{name}/config",
            shared | own | _CLASSES.get(name, {}),
        )
