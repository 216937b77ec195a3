"""A real broker and a real Modbus server, on loopback."""

import asyncio
import json
import os
import queue
import select
import shutil
import socket
import subprocess
import threading
import time
import tty
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, Self

from paho.mqtt.client import Client
from paho.mqtt.enums import CallbackAPIVersion
from pymodbus.server import ModbusSerialServer, ModbusTcpServer
from pymodbus.simulator import SimDevice

MOSQUITTO = shutil.which("mosquitto", path=f"{os.environ['PATH']}:/usr/sbin") or "mosquitto"
_PATIENCE = 60  # seconds; only a failure waits this long


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as server:
        return server.getsockname()[1]


class Mosquitto:
    """It keeps its subscribers' sessions through a restart."""

    def __init__(self, folder: Path, settings: str = "allow_anonymous true") -> None:
        self.port, self._file = free_port(), folder / "mosquitto.conf"
        self.url = f"mqtt://127.0.0.1:{self.port}"
        self._file.write_text(
            f"user root\npersistence true\npersistence_location {folder}/\nset_tcp_nodelay true\n"
            f"max_queued_messages 0\nlog_type subscribe\nlog_dest file {folder}/mosquitto.log\n"
            f"listener {self.port} 127.0.0.1\n{settings}\n"
        )

    def start(self) -> Self:
        self.process = subprocess.Popen([MOSQUITTO, "-c", self._file], stderr=subprocess.DEVNULL)
        while self.process.poll() is None:
            with suppress(ConnectionError), socket.create_connection(("127.0.0.1", self.port)):
                return self
            time.sleep(0.01)
        raise RuntimeError("mosquitto did not start")

    def stop(self, *exception: object) -> None:
        self.process.terminate()
        self.process.wait()

    def subscriptions(self, topic: str) -> int:
        """That have ever been made."""
        return self._file.with_suffix(".log").read_text().count(f" {topic}\n")

    __enter__, __exit__ = start, stop


class Listener(Client):
    """Hears all that is published under a topic, even while it is away. It can publish too."""

    def __init__(self, broker: Mosquitto, topic: str = "out/#", name: str = "listener") -> None:
        super().__init__(CallbackAPIVersion.VERSION2, name, clean_session=False)
        self.heard: list[tuple[str, str]] = []
        self.arrivals = queue.SimpleQueue[tuple[str, float]]()
        subscribed = threading.Event()
        self.on_message, self.on_subscribe = self._hear, lambda *_: subscribed.set()
        self.reconnect_delay_set(0.1, 0.2)  # type: ignore[arg-type]
        self.connect("127.0.0.1", broker.port)
        self.socket().setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, True)
        self.subscribe(topic, qos=1)
        self.loop_start()
        assert subscribed.wait(_PATIENCE)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.disconnect()
        self.loop_stop()

    def texts(self, last_level: str) -> list[str]:
        return [text for topic, text in list(self.heard) if topic.endswith(f"/{last_level}")]

    def objects(self, last_level: str) -> list[Any]:
        return list(map(json.loads, self.texts(last_level)))

    def _hear(self, _client: Any, _data: Any, message: Any) -> None:
        self.arrivals.put((message.topic, time.perf_counter()))
        self.heard.append((message.topic, message.payload.decode()))


@contextmanager
def _null_modem() -> Iterator[list[str]]:
    """The names of two ptys that are wired together."""
    (a, far_a), (b, far_b), done = os.openpty(), os.openpty(), threading.Event()
    for end in (far_a, far_b):
        tty.setraw(end)

    def carry() -> None:
        while not done.is_set():
            for end in select.select([a, b], [], [], 0.05)[0]:
                os.write(a + b - end, os.read(end, 4096))

    (wire := threading.Thread(target=carry, daemon=True)).start()
    try:
        yield [os.ttyname(far_a), os.ttyname(far_b)]
    finally:
        done.set()
        wire.join()
        for end in (a, far_a, b, far_b):
            os.close(end)


@contextmanager
def modbus_server(devices: Sequence[SimDevice], link: str, port: int = 0) -> Iterator[str]:
    """Gives the `device` of a file of registers. The link is "tcp" or "rtu"."""
    port, loop = port or free_port(), asyncio.new_event_loop()
    (thread := threading.Thread(target=loop.run_forever, daemon=True)).start()

    def run(job: Callable[[], Any]) -> Any:
        return asyncio.run_coroutine_threadsafe(job(), loop).result(_PATIENCE)

    with _null_modem() as (ours, theirs):

        async def serve() -> Any:
            options = {"context": list(devices), "ignore_missing_devices": True}
            server = (
                ModbusTcpServer(address=("127.0.0.1", port), **options)
                if link == "tcp"
                else ModbusSerialServer(port=ours, baudrate=115200, **options)
            )
            await server.serve_forever(background=True)
            return server

        server = run(serve)
        try:
            yield f"tcp://127.0.0.1:{port}" if link == "tcp" else theirs
        finally:
            run(server.shutdown)
            loop.call_soon_threadsafe(loop.stop)
            thread.join()
            loop.close()
