"""What dissected packets say, without what they must not.

Nothing is shown unless it is named here. A password can be typed anywhere, so there is no list of
places to hide: user names, arguments, bodies, headers and all terminal text stay out from the start.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from typing import Any

from features.protocols import ACK, FIN, RST, SYN
from sensor.packets.paths import MASK, masked_url

_LONGEST_TEXT = 100
# Wireshark takes the first word of any line for a command, be it a password sent on its own.
_FTP_ON_FILES = {"RETR", "STOR", "APPE", "DELE", "CWD", "MKD", "RMD", "RNFR", "RNTO"}
_FTP_OTHERS = {"USER", "PASS", "ACCT", "AUTH", "SITE", "LIST", "NLST", "MLSD", "PORT", "EPRT", "QUIT"}
_TELNET_PHRASES = {
    "a prompt for a name": re.compile(r"(?i)(login|user ?name): ?$"),
    "a prompt for a password": re.compile(r"(?i)password: ?$"),
    "a refused login": re.compile(r"(?i)login (incorrect|failed|invalid)|authentication failed"),
}
# A sentence, and perhaps a number that goes with it, such as a port.
Fact = tuple[str, int | None]


def _fields(layer: Any, name: str) -> list[Any]:
    # PyShark's own look-up goes through every field whenever one is absent.
    found = layer._all_fields.get(name)
    return found.all_fields if found is not None else []


def _texts(layer: Any, name: str) -> list[str]:
    return [field.show or "" for field in _fields(layer, name)]


def _meanings(layer: Any, name: str) -> list[str]:
    """Wireshark's own words for a number."""
    return [field.showname_value or "" for field in _fields(layer, name)]


def _without_tokens(text: str) -> str:
    """A long word with digits in it is more likely a key than a name."""
    return re.sub(r"[\w-]{20,}", lambda word: MASK if re.search(r"\d", word[0]) else word[0], text)


def _tcp(layer: Any) -> Iterator[Fact]:
    for flags, source, target in zip(
        *(_texts(layer, f"tcp.{name}") for name in ("flags", "srcport", "dstport")), strict=False
    ):
        bits = int(flags, 16)
        if bits & SYN:
            yield ("SYN-ACK from port", int(source)) if bits & ACK else ("SYN to port", int(target))
        elif bits & RST:
            yield "reset from port", int(source)
        elif not bits & ACK:
            yield f"{'FIN' if bits & FIN else 'segment'} without ACK to port", int(target)
        else:
            yield "segment with data" if _fields(layer, "tcp.payload") else "ACK without data", None


def _udp(layer: Any) -> Iterator[Fact]:
    for field, sentence in (("udp.srcport", "datagram from port"), ("udp.dstport", "datagram to port")):
        yield from ((sentence, int(port)) for port in _texts(layer, field))


def _icmp(layer: Any) -> Iterator[Fact]:
    for kind in _meanings(layer, f"{layer.layer_name}.type")[:1]:
        yield f"type {kind}", None


def _dns(layer: Any) -> Iterator[Fact]:
    if _texts(layer, "dns.flags.response")[:1] in (["1"], ["True"]):
        yield from ((f"answer: {code}", None) for code in _meanings(layer, "dns.flags.rcode"))
        return
    for name, kind in zip(_texts(layer, "dns.qry.name"), _meanings(layer, "dns.qry.type"), strict=False):
        labels = name.split(".")  # a tunnel's data is in the first ones
        domain = _without_tokens(".".join([MASK] * (len(labels) > 2) + labels[-2:]))
        yield f"query {kind.partition(' ')[0]} {domain}", None


def _http(layer: Any) -> Iterator[Fact]:
    for method, url in zip(
        *(_texts(layer, f"http.request.{name}") for name in ("method", "uri")), strict=False
    ):
        yield f"{method} {masked_url(url)}", None
    yield from ((f"answer {code}", None) for code in _texts(layer, "http.response.code"))
    yield from ((f"User-Agent: {_without_tokens(agent)}", None) for agent in _texts(layer, "http.user_agent"))
    for header in ("Authorization", "Cookie"):
        yield from ((f"{header}: {MASK}", None) for _ in _fields(layer, f"http.{header.lower()}"))


def _ftp(layer: Any) -> Iterator[Fact]:
    arguments = _texts(layer, "ftp.request.arg")
    for command in map(str.upper, _texts(layer, "ftp.request.command")):
        if command in _FTP_ON_FILES:
            yield " ".join([command, *map(masked_url, arguments[:1])]), None
        elif command in _FTP_OTHERS:
            yield command + f" {MASK}" * bool(arguments), None
    yield from ((f"answer: {code}", None) for code in _meanings(layer, "ftp.response.code"))


def _telnet(layer: Any) -> Iterator[Fact]:
    for text in _texts(layer, "telnet.data"):
        yield from ((what, None) for what, phrase in _TELNET_PHRASES.items() if phrase.search(text))


def _ssh(layer: Any) -> Iterator[Fact]:
    yield from ((banner, None) for banner in _texts(layer, "ssh.protocol") if banner.startswith("SSH-"))


def _tls(layer: Any) -> Iterator[Fact]:
    yield from (
        (f"hello to {_without_tokens(name)}", None)
        for name in _texts(layer, "tls.handshake.extensions_server_name")
    )


READERS: dict[str, Callable[[Any], Iterator[Fact]]] = {
    "tcp": _tcp, "udp": _udp, "icmp": _icmp, "icmpv6": _icmp, "dns": _dns, "http": _http, "ftp": _ftp,
    "telnet": _telnet, "ssh": _ssh, "tls": _tls,
}  # fmt: skip


class Facts:
    def __init__(self) -> None:
        self.protocols: Counter[str] = Counter()  # each packet's innermost
        self.counts: defaultdict[str, Counter[str]] = defaultdict(Counter)  # by protocol and sentence
        self.numbers: defaultdict[tuple[str, str], set[int]] = defaultdict(set)

    def take(self, packet: Any) -> None:
        layers = str(packet.frame_info.protocols).split(":")
        self.protocols[next((name for name in reversed(layers) if name in READERS), layers[-1])] += 1
        # By name, so that of a tunnel's two UDP layers the inner one stays.
        for protocol, layer in {layer.layer_name: layer for layer in packet.layers}.items():
            for sentence, number in READERS[protocol](layer) if protocol in READERS else ():
                text = sentence if len(sentence) <= _LONGEST_TEXT else f"{sentence[:_LONGEST_TEXT]}..."
                self.counts[protocol][text] += 1
                if number is not None:
                    self.numbers[protocol, text].add(number)
