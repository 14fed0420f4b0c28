"""Generated traffic, written straight to a capture file. It is never put on a link."""

import datetime
import ipaddress
import math
import random
import struct
from operator import itemgetter
from typing import NamedTuple

from features.protocols import ACK, FIN, ICMP, ICMP6, PSH, RST, SYN, TCP, UDP
from sensor.training.labels import Attack

OUT, BACK = 0, 1
EPOCH = 1_772_355_600  # 2026-03-01 09:00 UTC
_MSS = 1448
_TLS_RECORD = b"\x17\x03\x03\x40\x00"
# Opaque payload is saved only this far, as with a short snap length, to keep the files small.
_KEPT = 48


class Opaque(NamedTuple):
    size: int
    head: bytes = _TLS_RECORD


class Say(NamedTuple):
    """One side sends this, a while after whatever came before."""

    direction: int
    payload: bytes | Opaque
    pause: float = 0.0


class Scene:
    """Times are seconds from the scene's start. Addresses are `ipaddress` objects."""

    def __init__(self, seed, ipv6=False, loss=0.0, is_mirrored=False):
        self.random = random.Random(seed)
        self.ipv6, self.loss, self.is_mirrored = ipv6, loss, is_mirrored
        self.attacks = []
        self._frames = []
        self._taken = set()
        inside = self.pick("192.168.1.0", "192.168.20.0", "10.0.4.0", "172.16.8.0")
        self.subnet = ipaddress.ip_address("fd00:1::" if ipv6 else inside)

    def pick(self, *choices):
        return self.random.choice(choices)

    def chance(self, probability):
        return self.random.random() < probability

    def scale(self, low, high):
        """A number whose logarithm is uniform, so that every order of magnitude is as likely."""
        return math.exp(self.random.uniform(math.log(low), math.log(high)))

    def count(self, low, high):
        return round(self.scale(low, high))

    def times(self, start, count, gap, jitter=None):
        """`count` moments, `gap` apart on average: at random, or like clockwork with a jitter."""
        for _ in range(count):
            yield start
            spread = (
                self.random.expovariate(1) if jitter is None else 1 + self.random.uniform(-jitter, jitter)
            )
            start += gap * spread

    def inside(self):
        """A new host on the local network."""
        while (host := self.subnet + self.random.randrange(2, 250 + len(self._taken))) in self._taken:
            pass
        self._taken.add(host)
        return host

    def is_inside(self, host):
        return 0 <= int(host) - int(self.subnet) < 65536

    def outside(self):
        if self.ipv6:
            return ipaddress.ip_address(0x2A00 << 112 | self.random.getrandbits(112))
        return ipaddress.ip_address(self.random.randrange(11, 100) << 24 | self.random.getrandbits(24))

    def anywhere(self):
        return self.inside() if self.chance(0.5) else self.outside()

    def port(self):
        return self.random.randrange(32768, 61000)

    def delay(self):
        return self.scale(0.2, 1.5) if self.chance(0.04) else self.scale(0.0002, 0.2)

    def label(self, kind, attackers, victims, start, end=None):
        def moment(seconds):
            return datetime.datetime.fromtimestamp(EPOCH + seconds, datetime.UTC)

        self.attacks.append(
            Attack(
                type=kind, attackers=tuple(map(str, attackers)), victims=tuple(map(str, victims)),
                start=moment(start - 0.001), end=None if end is None else moment(end),
            )
        )  # fmt: skip

    def _add(self, time, source, target, protocol, header, payload, direction):
        if self.loss and self.chance(self.loss):
            return
        size = len(payload) if isinstance(payload, bytes) else payload.size
        if isinstance(payload, Opaque):
            payload = (payload.head + self.random.randbytes(8)).ljust(_KEPT, b"\xa7")[: min(size, _KEPT)]
        length, ends = len(header) + size, source.packed + target.packed
        if self.ipv6:
            ip = b"\x86\xdd" + struct.pack(">IHBB", 6 << 28, length, protocol, 64)
        else:
            identity = len(self._frames) & 0xFFFF
            ip = b"\x08\x00" + struct.pack(">BxHHHBBH", 0x45, 20 + length, identity, 0x4000, 64, protocol, 0)
        frame = b"\x02\0\0\0\0\x02\x02\0\0\0\0\x01" + ip + ends + header + payload
        for later in (0, 0.00001)[: 1 + self.is_mirrored]:
            self._frames.append((time + later, frame, len(frame) + size - len(payload), direction))

    def segment(
        self, time, source, target, ports, flags, *, sequence=1, ack=0, payload=b"", window=502, way=OUT
    ):
        numbers = (sequence & 0xFFFFFFFF, ack & 0xFFFFFFFF)
        header = struct.pack(">HHIIBBH4x", *ports, *numbers, 0x50, flags, window)
        self._add(time, source, target, TCP, header, payload, way)

    def datagram(self, time, source, target, ports, payload, way=OUT):
        size = len(payload) if isinstance(payload, bytes) else payload.size
        self._add(time, source, target, UDP, struct.pack(">HHH2x", *ports, 8 + size), payload, way)

    def icmp(self, time, source, target, kinds, payload=b"", number=0, way=OUT):
        """`kinds` holds the type and code for IPv4, then for IPv6."""
        header = struct.pack(">BB2xHH", *kinds[self.ipv6], 7, number & 0xFFFF)
        self._add(time, source, target, ICMP6 if self.ipv6 else ICMP, header, payload, way)

    def echo(self, time, client, server, payload, reply, number=0, delay=0.001):
        self.icmp(time, client, server, ((8, 0), (128, 0)), payload, number)
        if reply is not None:
            self.icmp(time + delay, server, client, ((0, 0), (129, 0)), reply, number, BACK)

    def unreachable(self, time, source, target):
        self.icmp(time, source, target, ((3, 3), (1, 4)), Opaque(28, b"\x45\0"), way=BACK)

    def knock(
        self, time, client, server, port, *, flags=SYN, answer=None, repeats=(), source_port=None, delay=0.001
    ):
        """A TCP packet that sets up nothing. `answer` is the flags that come back, if any."""
        ports, sequence = (source_port or self.port(), port), self.random.getrandbits(32)
        for later in (0, *repeats):
            self.segment(time + later, client, server, ports, flags, sequence=sequence)
            if answer:
                self.segment(
                    time + later + delay, server, client, ports[::-1], answer, ack=sequence + 1, way=BACK
                )
        return ports

    def exchange(self, time, client, server, port, says, delay=0.01, source_port=None):
        """A UDP conversation. Returns when it ends."""
        ports = (source_port or self.port(), port)
        for direction, payload, pause in says:
            time += pause + (delay if direction == BACK else 0.00002)
            ends = (client, server, ports) if direction == OUT else (server, client, ports[::-1])
            self.datagram(time, *ends, payload, direction)
        return time

    def connect(self, time, client, server, port, says=(), *, end="fin", delay=0.01, opens=True, window=502):
        """A TCP connection. `end` is fin, server_fin, reset, server_reset or open. Returns when it ends."""
        ports = (self.port(), port)
        ends = ((client, server, ports), (server, client, ports[::-1]))
        numbers, last_way = [self.random.getrandbits(32), self.random.getrandbits(32)], OUT

        def send(way, flags, payload=b"", size=0):
            nonlocal time, last_way
            time += delay if way == BACK and last_way == OUT else 0.00005
            self.segment(
                time, *ends[way], flags, sequence=numbers[way], ack=numbers[1 - way], payload=payload,
                window=window if way == OUT and not flags & SYN else 502, way=way,
            )  # fmt: skip
            numbers[way] += size + bool(flags & (SYN | FIN))
            last_way = way

        for way, flags in ((OUT, SYN), (BACK, SYN | ACK), (OUT, ACK)) if opens else ():
            send(way, flags)
        acknowledges = self.random.random()
        for direction, payload, pause in says:
            time += pause
            size = len(payload) if isinstance(payload, bytes) else payload.size
            for number, at in enumerate(range(0, max(size, 1), _MSS)):
                part = min(size - at, _MSS)
                piece = payload[at : at + part] if isinstance(payload, bytes) else payload._replace(size=part)
                send(direction, ACK | PSH * (at + part == size > 0), piece, part)
                if number % 2 or (at + part == size and self.chance(acknowledges)):
                    send(1 - direction, ACK)
        time += self.pick(0, 0, 0, 0, self.scale(0.01, 15)) if says else 0
        closer = BACK if end.startswith("server") else OUT
        if end.endswith("fin"):
            for way, flags in ((closer, FIN | ACK), (1 - closer, FIN | ACK), (closer, ACK)):
                send(way, flags)
        elif end.endswith("reset"):
            send(closer, RST | ACK)
        return time

    def write(self, path, only=None, since=0.0):
        """`only` keeps one direction of every flow; `since` starts the capture late."""
        with path.open("wb") as file:
            file.write(struct.pack("<IHH8xII", 0xA1B2C3D4, 2, 4, 65535, 1))
            for time, frame, length, direction in sorted(self._frames, key=itemgetter(0)):
                if time >= since and only in (None, direction):
                    seconds, microseconds = divmod(round((EPOCH + time) * 1e6), 1_000_000)
                    file.write(struct.pack("<IIII", seconds, microseconds, len(frame), length) + frame)
        return path
