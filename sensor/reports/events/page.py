"""Events as one HTML page. It fetches nothing, and its policy lets only its own script run."""

import datetime
from base64 import b64encode
from collections import Counter
from collections.abc import Sequence
from hashlib import sha256
from pathlib import Path

import msgspec
from markupsafe import Markup

from sensor.events.envelope import clock_text
from sensor.log import printable
from sensor.reports.events.content import page_content
from sensor.reports.events.health import COUNTERS
from sensor.reports.events.history import History
from sensor.reports.events.knowledge import knowledge_of
from sensor.reports.events.lanes import Timeline
from sensor.reports.events.stories import certainty, stories
from sensor.reports.events.trial import Trial
from sensor.reports.templates import page_templates
from sensor.wording import counted

_SCRIPTS = ("parts.js", "timeline.js", "incidents.js")
_SOURCES_NAMED = 3


def _moment(time: float | datetime.datetime) -> str:
    seconds = time.timestamp() if isinstance(time, datetime.datetime) else time
    return clock_text(int(seconds * 1e6))


def _source_names(sources: Sequence[str]) -> str:
    names = ["standard input" if path == "-" else printable(Path(path).name or path) for path in sources]
    return ", ".join(names) if len(names) <= _SOURCES_NAMED else counted(len(names), "file")


def events_page(
    history: History, sources: Sequence[str], notes: Sequence[str], captures: Sequence[str] = (),
    trial: Trial | None = None,
) -> bytes:  # fmt: skip
    """`sources` is what was read, and `captures` holds the packets, if that is known."""
    watches = dict(sorted(history.watches.items()))
    timelines = {name: Timeline(watch) for name, watch in watches.items()}
    healths = {name: watch.readings.health(watch.starts) for name, watch in watches.items()}
    content = page_content(history, timelines, healths, captures, trial)
    script = "".join(Path(__file__).with_name(name).read_text("utf-8") for name in _SCRIPTS)
    templates = page_templates()
    templates.filters |= {
        "moment": _moment, "counted": counted, "certainty": certainty, "knowledge": knowledge_of,
        "number": "{:,}".format, "printable": printable,
    }  # fmt: skip
    page = templates.get_template("events/page.html").render(
        content=content,
        sources=_source_names(sources),
        notes=notes,
        stories=stories(history.incidents()),
        watches=watches,
        healths=healths,
        totals=sum((Counter(health.totals) for health in healths.values()), Counter()),
        counters=COUNTERS,
        trial=trial,
        # No text in the data can then end the element that holds it.
        data=Markup(msgspec.json.encode(content).replace(b"<", rb"\u003c").decode()),
        script=Markup(script),
        script_hash=b64encode(sha256(script.encode()).digest()).decode(),
    )
    return page.encode(errors="replace")
