"""A connection to an MQTT broker, kept up by a thread of its own, that can say why it is down."""

import os
import socket
import ssl
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import urlsplit

from paho.mqtt.client import Client
from paho.mqtt.enums import CallbackAPIVersion, MQTTErrorCode

from firmware_bridge import BridgeError

_PORTS = {"mqtt": 1883, "mqtts": 8883}
_KEEPALIVE, _LONGEST_RETRY = 20, 4  # seconds
_LONGEST_URL = 1000
_PREFIX = "EDGE_MEVT_MQTT_"


class Address(NamedTuple):
    host: str
    port: int
    is_secure: bool
    topic: str

    @classmethod
    def parse(cls, url: str) -> "Address":
        """No message repeats the URL, in case it holds a password."""
        _, _, authority, *topic = url.split("/", 3) if "://" in url else [""] * 3
        if "@" in authority:
            raise BridgeError(
                "other users can see a command line, so give the broker's credentials in "
                f"{_PREFIX}USERNAME and {_PREFIX}PASSWORD, and not in its URL"
            )
        with suppress(ValueError, KeyError):
            parts = urlsplit(url)  # which would take a topic's # for a fragment
            if (
                parts.hostname
                and parts.hostname.encode("idna")
                and len(url.encode()) < _LONGEST_URL
            ):
                usual = _PORTS[parts.scheme]
                return cls(
                    parts.hostname, parts.port or usual, parts.scheme == "mqtts", "".join(topic)
                )
        raise BridgeError("write a broker as mqtt://HOST[:PORT]/TOPIC, or mqtts:// for TLS")

    @property
    def has_wildcard(self) -> bool:
        return "+" in self.topic or "#" in self.topic

    def __str__(self) -> str:
        return f"the broker at {self.host}:{self.port}"


class Broker(Client):
    """`on_joining` runs in its thread, as paho's callbacks do, each time that it has connected."""

    def __init__(self, address: Address, on_joining: Callable[[], object], name: str = "") -> None:
        super().__init__(CallbackAPIVersion.VERSION2, name)
        self.address, self._on_joining = address, on_joining
        self.joins = 0
        self.trouble = ""  # why it is not connected, once that is known
        self.is_refused = False  # by credentials or a certificate, which waiting will not mend
        self.on_connect, self.on_disconnect = self._answered, self._left
        self.reconnect_delay_set(1, _LONGEST_RETRY)
        if username := _setting("USERNAME"):
            self.username_pw_set(username, _password())
        elif _password():
            raise BridgeError(f"MQTT takes a password only with a name: set {_PREFIX}USERNAME")
        if address.is_secure:
            self.tls_set_context(_tls_context())

    def start(self) -> None:
        self.connect_async(self.address.host, self.address.port, _KEEPALIVE)
        self.loop_start()

    def reconnect(self) -> MQTTErrorCode:
        """paho's thread retries after an error here, but would keep its cause to itself."""
        try:
            result = super().reconnect()
        except ssl.SSLCertVerificationError as error:
            self.trouble = (
                f"{self.address} is not trusted: {error.verify_message.rstrip('.')}; "
                f"if its authority is your own, name that certificate in {_PREFIX}CA"
            )
            self.is_refused = True
            raise
        except OSError as error:
            self.trouble = f"cannot reach {self.address}: {error.strerror or error}"
            raise
        if isinstance(connection := self.socket(), socket.socket):  # or an event waits 40 ms
            connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, True)
        return result

    def _answered(self, _client: Any, _data: Any, _flags: Any, reason: Any, _more: Any) -> None:
        if reason.is_failure:
            self.trouble = f"{self.address} refused us: {str(reason).lower()}"
            if reason in ("Not authorized", "Bad user name or password"):
                self.trouble += f"; check {_PREFIX}USERNAME and {_PREFIX}PASSWORD"
                self.is_refused = True
        else:
            self.trouble, self.is_refused = "", False
            self._on_joining()
            self.joins += 1

    def _left(self, *_: Any) -> None:
        hint = "" if self.joins or self.address.is_secure else "; if it uses TLS, write mqtts://"
        self.trouble = self.trouble or f"{self.address} closed the connection{hint}"


def _setting(name: str) -> str | None:
    return os.environ.get(_PREFIX + name) or None


def _password() -> str | None:
    if file := _setting("PASSWORD_FILE"):
        return Path(file).read_text("utf-8-sig", errors="replace").rstrip("\r\n")
    return _setting("PASSWORD")


def _tls_context() -> ssl.SSLContext:
    """It checks the certificate and the host's name, and nothing turns that off."""
    try:
        context = ssl.create_default_context(cafile=_setting("CA"))
        if certificate := _setting("CERT"):
            context.load_cert_chain(certificate, _setting("KEY"), password=b"")  # never a prompt
    except OSError as error:
        raise BridgeError(f"cannot use {_PREFIX}CA, _CERT or _KEY: {error.strerror}") from None
    return context
