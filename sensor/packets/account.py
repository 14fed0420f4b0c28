"""The lines that `sensor inspect` prints."""

from collections.abc import Iterator

from sensor.events.envelope import clock_text
from sensor.events.shape import TypedEvent
from sensor.packets.facts import Facts
from sensor.packets.search import Span
from sensor.wording import counted, listed

_FACTS_SHOWN, _NUMBERS_SHOWN = 8, 10


def span_text(span: Span) -> str:
    return f"from {clock_text(span.first_us)} to {clock_text(span.last_us)} UTC"


def alert_lines(alert: TypedEvent) -> Iterator[str]:
    yield f"{alert.sensor.tier} {alert.message}"
    when = f"{alert.time:%Y-%m-%d %H:%M:%S %Z}"
    yield f"  alert {alert.event.id} of incident {alert.sensor.incident.id}, {when}"


def packets_line(span: Span) -> str:
    return f"{counted(span.packets, 'packet')}, {span.bytes:,} bytes, {span_text(span)}"


def _numbers_text(numbers: set[int]) -> str:
    return "s" * (len(numbers) > 1) + " " + listed(sorted(numbers), _NUMBERS_SHOWN)


def fact_lines(facts: Facts) -> Iterator[str]:
    kinds = ", ".join(f"{count:,} {name}" for name, count in facts.protocols.most_common())
    yield f"Dissected {facts.protocols.total():,} of them: {kinds}"
    for protocol, counts in facts.counts.items():
        for place, (text, count) in enumerate(counts.most_common(_FACTS_SHOWN)):
            numbers = facts.numbers[protocol, text]
            name = "" if place else protocol.upper()
            yield f"  {name:<7}{count:>4} x {text}{_numbers_text(numbers) if numbers else ''}"
        if len(counts) > _FACTS_SHOWN:
            yield f"{'':<16}and {len(counts) - _FACTS_SHOWN:,} more"
