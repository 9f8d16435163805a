"""A session's messages: plain calls within one process, or sockets between several."""

import json
import logging
import selectors
import socket
import struct
from collections import Counter, defaultdict, deque
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from functools import partial
from typing import Any

import numpy as np

from sim2real_inverse.core.bus import Bus, Mailbox, T, Topic
from sim2real_inverse.errors import InputError
from sim2real_inverse.robot.model import Robot

LOG = logging.getLogger("sim2real_inverse")
_HEAD = struct.Struct("<HI")  # The lengths of a topic's name and of the message.
_HELLO = ""  # The name under which a process says what it subscribes to, or why it failed.
_MOST_BACKLOG = 8_000_000  # bytes for a peer that does not read: about 20 s of ticks
_READ_SIZE = 1 << 18  # bytes, as much as a socket holds


class _Queue(deque[Callable[[], bytes]]):
    """A `Mailbox`. A message that is cleared has never been encoded."""

    def take(self) -> Iterator[tuple[bytes, float]]:
        while self:
            yield self.popleft()(), 0.0


class LocalBus(Bus):
    """Each message is handled at once, and time passes only when it is told to."""

    def __init__(self, robot: Robot, log: logging.Logger = LOG) -> None:
        super().__init__(robot)
        self.time, self._log = 0.0, log
        self._handlers: dict[str, list[Callable[[Any], None]]] = defaultdict(list)
        self._latched: dict[str, deque[Any]] = {}

    def publisher(self, topic: Topic[T]) -> Callable[[T], None]:
        kept = self._latched.setdefault(topic.name, deque(maxlen=topic.depth * topic.latched))

        def publish(message: T) -> None:
            kept.append(message)
            for handler in self._handlers[topic.name]:
                handler(message)

        return publish

    def subscribe(self, topic: Topic[T], handler: Callable[[T], None], newest: int = 0) -> None:
        self._handlers[topic.name].append(handler)
        for message in list(self._latched.get(topic.name, ())):
            handler(message)

    def mailbox(self, topic: Topic[Any]) -> Mailbox:
        queue = _Queue()
        self.subscribe(
            topic, lambda message: queue.append(partial(topic.encode, message, self._robot))
        )
        return queue

    def log(self, level: int, text: str) -> None:
        self._log.log(level, text)

    def now(self) -> float:
        return self.time


class Peer:
    """Another process, at the far end of a socket that never blocks."""

    def __init__(self, name: str, connection: socket.socket) -> None:
        connection.setblocking(False)
        self.name, self.connection = name, connection
        self.is_gone = False
        self.wants: list[str] | None = None
        """The topics that it subscribes to, once it has said so."""
        self.unsent, self._received = bytearray(), bytearray()
        self._held: list[tuple[str, bytes]] = []

    def send(self, name: str, raw: bytes, may_drop: bool = False) -> None:
        """What the socket has no room for goes with a later `flush`."""
        if self.wants is None and name != _HELLO:
            self._held.append((name, raw))
        elif name in (_HELLO, *(self.wants or ())) and not self.is_gone:
            if not (may_drop and len(self.unsent) > _MOST_BACKLOG):
                self.unsent += _HEAD.pack(len(name), len(raw)) + name.encode() + raw
            self.flush()

    def flush(self) -> None:
        """Sends as much as the socket takes."""
        # A peer that has gone is noticed by reading.
        with suppress(BlockingIOError, ConnectionError):
            del self.unsent[: self.connection.send(self.unsent)]

    def receive(self) -> Iterator[tuple[str, bytes]]:
        """Each whole message that has come. Raises `InputError` if the peer could not start."""
        with suppress(BlockingIOError):
            try:
                chunk = self.connection.recv(_READ_SIZE)
            except ConnectionError:
                chunk = b""
            self._received += chunk
            self.is_gone = not chunk
        while len(data := self._received) >= _HEAD.size:
            name_end, end = _HEAD.size + np.cumsum(_HEAD.unpack_from(data))
            if len(data) < end:
                return
            name, raw = data[_HEAD.size : name_end].decode(), bytes(data[name_end:end])
            del data[:end]
            if name != _HELLO:
                yield name, raw
            elif isinstance(hello := json.loads(raw), str):
                raise InputError(hello)
            else:
                self.wants = hello
                while self._held:
                    self.send(*self._held.pop(0))


class SocketBus(Bus):
    """Each process has a socket to each other one, so none depends on a third."""

    def __init__(self, robot: Robot, peers: Sequence[Peer]) -> None:
        super().__init__(robot)
        self._peers = peers
        self._handlers: dict[str, tuple[Callable[[bytes], None], int]] = {}
        self._selector = selectors.DefaultSelector()
        for peer in peers:
            self._selector.register(peer.connection, selectors.EVENT_READ, peer)

    def publisher(self, topic: Topic[T]) -> Callable[[T], None]:
        def publish(message: T) -> None:
            raw = topic.encode(message, self._robot)
            for peer in self._peers:
                peer.send(topic.name, raw, may_drop=not topic.latched)

        return publish

    def subscribe(self, topic: Topic[T], handler: Callable[[T], None], newest: int = 0) -> None:
        def decode(raw: bytes) -> None:
            handler(topic.decode(raw, self._robot))

        self._handlers[topic.name] = self.guarded(topic.name, decode), newest

    def mailbox(self, topic: Topic[Any]) -> Mailbox:
        queue = _Queue()
        self._handlers[topic.name] = lambda raw: queue.append(lambda: raw), 0
        return queue

    def log(self, level: int, text: str) -> None:
        LOG.log(level, text)

    def join(self) -> None:
        """Call once all subscriptions have been made."""
        greet(self._peers, list(self._handlers))

    def poll(self, timeout: float = 0.0) -> None:
        """Handles what has come, waiting that long for the first."""
        for peer in self._peers:
            if peer.unsent:
                peer.flush()
        for key, _ in self._selector.select(timeout):
            messages = list(key.data.receive())
            if key.data.is_gone:
                self._selector.unregister(key.fileobj)
            later = Counter(name for name, _ in messages)
            for name, raw in messages:
                (handler, newest), later[name] = self._handlers[name], later[name] - 1
                if not newest or later[name] < newest:
                    handler(raw)

    def close(self) -> None:
        """The peers then find it gone."""
        self._selector.close()
        for peer in self._peers:
            peer.connection.close()


def greet(peers: Sequence[Peer], hello: list[str] | str) -> None:
    """With the topics that this process subscribes to, or with why it cannot start."""
    for peer in peers:
        peer.send(_HELLO, json.dumps(hello).encode())
