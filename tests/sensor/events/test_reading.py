import bz2
import gzip
import json
import lzma
import os
import subprocess

import pytest
from hypothesis import given
from hypothesis import strategies as st

from sensor.errors import SensorError
from sensor.events.reading import LONGEST_LINE, EventFiles
from sensor.sinks.formats import as_cef, as_text
from sensor.sinks.routes import Route
from sensor.sinks.syslog import rfc5424
from tests.lab.logs import Log, as_lines
from tests.support import SENSOR, checked, need_programs


def sample():
    log = Log()
    log.start(0)
    log.attack(10, 70, "port_scan", "10.0.0.66", "10.0.0.1")
    log.escalation(10, "10.0.0.1")
    log.stats(80, 1000)
    for event in log.events:
        event["observer"] |= {"product": "sensor", "version": "0.1.0"}
    return [checked(event) for event in log.events]


EVENTS = sample()
CLEAN = as_lines(EVENTS)
FLOW = EVENTS[0] | {"event": {"action": "flow", "id": "f1"}}


def read(folder, content):
    (folder / "events").write_bytes(content)
    files = EventFiles([folder / "events"])
    events = list(files.events())
    return events, *([text.partition(": ")[2] for text in texts] for texts in (files.notes, files.failures))


def each(render):
    return b"".join(render(event) + b"\n" for event in EVENTS)


SAVED = {
    "gzip": gzip.compress(CLEAN),
    "xz": lzma.compress(CLEAN),
    "bzip2": bz2.compress(CLEAN),
    "twice": CLEAN * 2,
    "no last line break": CLEAN.rstrip(),
    "windows": b"\xef\xbb\xbf" + CLEAN.replace(b"\n", b"\r\n\r\n"),
    "powershell": CLEAN.decode().encode("utf-16"),
    "keys sorted and spaced": each(lambda event: json.dumps(event, sort_keys=True).encode()),
    "rfc 5424": each(lambda event: rfc5424([event], Route(lambda it: json.dumps(it).encode()))[0]),
    "syslog file": each(lambda event: b"Mar  1 09:00:00 gw sensor[7]: " + json.dumps(event).encode()),
    "with flows": as_lines([FLOW, *EVENTS, FLOW]) + json.dumps(FLOW).encode(),
}


@pytest.mark.parametrize("form", SAVED)
def test_a_log_reads_the_same_however_it_was_saved(tmp_path, form):
    assert read(tmp_path, SAVED[form]) == (EVENTS, [], [])


@pytest.mark.parametrize("last", [EVENTS[1], FLOW], ids=["alert", "flow"])
def test_a_torn_last_line_is_skipped_with_a_note(tmp_path, last):
    torn = CLEAN + as_lines([last])[:-9]
    assert read(tmp_path, torn) == (EVENTS, ["skipped the last line, which is cut short"], [])


def test_a_damaged_line_is_a_failure_and_a_foreign_one_only_a_note(tmp_path):
    content = as_lines([EVENTS[1] | {"source": {"ip": 7}}]) + b'sshd: hello\n{"other": 1}\n' + CLEAN
    assert read(tmp_path, content) == (
        EVENTS,
        ["skipped 2 lines, the first being line 2: not an event"],
        ["skipped line 1: a damaged event (Expected `str | null`, got `int` - at `$.source.ip`)"],
    )


def test_what_precedes_the_cut_of_a_compressed_file_is_kept(tmp_path):
    assert read(tmp_path, gzip.compress(CLEAN)[:-8]) == (EVENTS, [], ["the compressed file is cut short"])


@pytest.mark.parametrize(
    ("content", "advice"),
    [
        (each(as_cef), "it is CEF"),
        (each(lambda event: rfc5424([event], Route(as_cef))[0]), "it is CEF"),
        (each(as_text), "it is text"),
        (each(lambda event: as_text(event, in_colour=True)), "it is text"),
        (json.dumps(EVENTS, indent=2).encode(), "jq -c"),
        (json.dumps(EVENTS).encode(), "jq -c"),
        (CLEAN.replace(b"\n", b"\r"), "carriage return"),
        (bytes.fromhex("d4c3b2a1") + bytes(20), "sensor --pcap"),
        (b'{"a":' * LONGEST_LINE, "no line is a whole event"),
    ],
    ids=range(9),
)
def test_other_formats_are_named(tmp_path, content, advice):
    events, _, (failure,) = read(tmp_path, content)
    assert not events
    assert advice in failure


def test_a_folder_may_hold_other_files_and_a_path_must_exist(tmp_path):
    (tmp_path / "old").mkdir()
    (tmp_path / "old/events.json.2.gz").write_bytes(gzip.compress(CLEAN))
    (tmp_path / "notes.txt").write_text("hello\n")
    (tmp_path / "events.json").touch()
    files = EventFiles([tmp_path])
    assert list(files.events()) == EVENTS
    assert (files.notes, files.failures) == ([f"{tmp_path}/notes.txt: skipped, since it holds no events"], [])
    with pytest.raises(SensorError, match="missing: no such file"):
        EventFiles([tmp_path / "missing"])


@given(st.integers(0, len(CLEAN)), st.binary(max_size=8))
def test_damage_costs_at_most_the_lines_that_it_touches(tmp_path_factory, place, noise):
    events, _, _ = read(
        tmp_path_factory.getbasetemp(), b"\n\n\n\n" + CLEAN[:place] + noise + CLEAN[place + 1 :]
    )
    assert sum(event in events for event in EVENTS) >= len(EVENTS) - 2


@pytest.mark.parametrize("torn", [EVENTS[0], FLOW], ids=["start", "flow"])
def test_an_event_that_was_appended_to_a_torn_line_is_kept(tmp_path, torn):
    events, notes, (failure,) = read(tmp_path, as_lines([torn])[:-10] + CLEAN)
    assert (events, notes) == (EVENTS, [])
    assert "skipped line 1: a damaged event" in failure


def test_a_folder_that_cannot_be_listed_is_a_failure(tmp_path):
    need_programs("setpriv")
    (tmp_path / "events").write_bytes(CLEAN)
    (tmp_path / "older").mkdir(0)
    as_anyone = ["setpriv", "--bounding-set=-dac_override,-dac_read_search"] * (os.getuid() == 0)
    command = [*as_anyone, *SENSOR, "report", tmp_path, "--output", tmp_path / "page.html"]
    done = subprocess.run(command, capture_output=True, text=True, timeout=60)
    assert (done.returncode, "older: Permission denied" in done.stderr) == (1, True)
