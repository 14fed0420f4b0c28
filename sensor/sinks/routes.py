"""What a sink is told by the settings. A reload replaces it, and leaves the queue and connection alone."""

import os
import sys
from collections.abc import Sequence
from functools import partial
from typing import TYPE_CHECKING, NamedTuple, Protocol, TextIO

from models.tiers import Tier
from sensor.errors import UsageError
from sensor.events.envelope import Entry, Event, FlowLines
from sensor.settings import Output, Target
from sensor.sinks.formats import RENDERERS, Renderer, as_text

if TYPE_CHECKING:
    from ssl import SSLContext


def _flow_tier(line: bytes) -> Tier:
    return Tier[line.rpartition(b'"tier":"')[2].partition(b'"')[0].decode()]


class Route(NamedTuple):
    render: Renderer
    min_tier: Tier = Tier.SAFE
    tls: "SSLContext | None" = None

    def wanted(self, entries: Sequence[Entry]) -> list[Entry]:
        kept: list[Entry] = []
        for entry in entries:
            if isinstance(entry, FlowLines):
                lines = [line for line in entry.text.splitlines(True) if _flow_tier(line) >= self.min_tier]
                kept += [FlowLines(b"".join(lines), len(lines))] if lines else []
            elif self._wants(entry):
                kept.append(entry)
        return kept

    def _wants(self, event: Event) -> bool:
        """Events about the sensor have no tier and always pass; so does a fall from a tier that did."""
        own = event["sensor"]
        return (
            "tier" not in own
            or max(Tier[own["tier"]], Tier[own.get("previous_tier", "SAFE")]) >= self.min_tier
        )


class Destination(Protocol):
    # Whether a failed `send` is worth trying again.
    may_recover: bool

    def send(self, events: Sequence[Entry], route: Route) -> None:
        """Raises OSError if not all were sent."""

    def close(self) -> None: ...


def wants_colour(stream: TextIO) -> bool:
    return stream.isatty() and not os.environ.get("NO_COLOR")


def _trusting(ca_file: str) -> "SSLContext":
    import ssl

    try:
        return ssl.create_default_context(cafile=ca_file or None)
    except OSError as error:
        cause = "it holds no certificate in PEM form" if isinstance(error, ssl.SSLError) else error.strerror
        raise UsageError(f"output.ca_file: {ca_file}: {cause}") from None


def route_for(target: Target, output: Output) -> Route:
    on_terminal = target.to == "-" and sys.stdout.isatty()
    name = output.format if target.format == "auto" else target.format
    render = RENDERERS[name if name != "auto" else "text" if on_terminal else "json"]
    if render is as_text and on_terminal and wants_colour(sys.stdout):
        render = partial(as_text, in_colour=True)
    tls = _trusting(output.ca_file) if target.to.lower().startswith("tls://") else None
    return Route(render, Tier[target.min_tier], tls)
