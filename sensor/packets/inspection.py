"""The work of `sensor inspect`: from an id to its packets, and an account of them."""

from collections.abc import Iterable, Sequence
from contextlib import ExitStack, closing
from pathlib import Path
from threading import Event

from sensor.capture.files import FileSource
from sensor.disk import refuse_overwriting
from sensor.errors import SensorError, UsageError
from sensor.events.envelope import clock_text
from sensor.events.reading import EventFiles
from sensor.log import log, printable
from sensor.packets import account
from sensor.packets.dissection import NoDissector, dissect
from sensor.packets.facts import READERS, Facts
from sensor.packets.lookup import Subject, look_up
from sensor.packets.saving import PcapWriter
from sensor.packets.search import Found, search
from sensor.packets.selection import Selection, example_traffic, incident_selection, wireshark_filter
from sensor.risk.suggestion import entries_text
from sensor.wording import counted


def _show(lines: Iterable[str]) -> None:
    print(*map(printable, lines), sep="\n", flush=True)


def _subject(prefix: str, files: EventFiles) -> Subject:
    try:
        return look_up(prefix, files.events())
    finally:  # also when the id was not found, since this may be why
        for failure in files.failures:
            log().error(failure)


def _evidence_files(subject: Subject) -> list[str]:
    named = [Path(alert.sensor.evidence.file) for alert in subject.alerts if alert.sensor.evidence.file]
    if not named:
        raise UsageError("the alert names no evidence file; give a capture with --pcap PATH")
    if not (present := [str(path) for path in named if path.is_file()]):
        raise SensorError(
            f"{named[-1]} is not there: it was removed to make room, or is on another machine; "
            "give a copy or a capture with --pcap PATH"
        )
    return present


def _why_none(found: Found, selection: Selection, is_evidence: bool) -> str:
    if is_evidence:
        return "the evidence holds no packets: it starts at the alert, and none were kept after that"
    held = counted(found.read.packets, "packet") + f" {account.span_text(found.read)}" * bool(
        found.read.packets
    )
    return (
        f"none of the incident's packets are in the capture, which holds {held}; "
        f"they were looked for from {clock_text(selection.first_us or 0)} on"
    )


def _describe(found: Found) -> bool:
    """Returns whether nothing failed. A dissector that is not installed is no failure."""
    facts = Facts()
    try:
        dissect(bytes(found.sample), READERS, facts.take)
    except NoDissector as advice:
        log().warning(f"to see what is in the packets, {advice}")
    except SensorError as error:
        log().error(f"the packets could not be dissected: {error}")
        return False
    else:
        _show(account.fact_lines(facts))
    return True


def inspect(prefix: str, events: Sequence[str], captures: Sequence[str] | None, output: Path | None) -> int:
    """Returns the exit status."""
    files = EventFiles(events)
    subject = _subject(prefix, files)
    selection = incident_selection(*subject)
    _show(line for alert in subject.alerts for line in account.alert_lines(alert))
    try:
        source = FileSource(captures or _evidence_files(subject), Event())
        with ExitStack() as cleanup:
            writer = None
            if output:
                refuse_overwriting([*source.paths, *files.files], [str(output)])
                writer = cleanup.enter_context(closing(PcapWriter(output)))
            found = search(
                source, selection, tuple(filter(None, map(example_traffic, subject.alerts))), writer
            )
        if not found.chosen.packets:
            raise SensorError(_why_none(found, selection, not captures))
        _show(["", account.packets_line(found.chosen), *[f"Saved in {output}"] * bool(output)])
        is_described = _describe(found)
    finally:  # these are of use without the packets too
        _show(["", "Wireshark filter:", wireshark_filter(selection)])
        _show(["", "If this is expected, add to the settings:"])
        _show(entries_text(subject.alerts).splitlines())
    return 0 if is_described and not source.failures and not files.failures else 1
