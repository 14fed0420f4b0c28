"""The spool, and forwarding from it to collectors that misbehave."""

import re
import shutil
import socket
import struct
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from sensor.events.envelope import Envelopes, FlowLines
from sensor.settings import Output
from sensor.sinks import forwarder, link
from sensor.sinks.formats import as_json
from sensor.sinks.outputs import Outputs
from sensor.sinks.spool import Spool
from tests.lab.hosts import PATIENCE_S, wait_until


def drained(spool, position):
    content = b""
    while position < spool.end:
        lines, position = spool.read(position)
        content += lines
    return content


def test_a_spool_of_format_1_goes_on_after_what_was_delivered_and_skips_a_torn_line(tmp_path):
    spool = Spool(shutil.copytree(Path(__file__).with_name("format1"), tmp_path / "spool"), 1 << 22)
    spool.append(b"fourth\n", is_urgent=True)
    assert [line.split()[-1] for line in drained(spool, spool.delivered).splitlines()] == [
        b"second",
        b"third",
        b"fourth",
    ]


@given(st.lists(st.lists(st.integers(0, 3000), min_size=1, max_size=40), max_size=6), st.booleans())
def test_lines_come_out_as_they_went_in(tmp_path_factory, batches, restarts):
    folder = tmp_path_factory.mktemp("spool") if restarts else None
    spool, expected = Spool(folder, 1 << 22), b""
    for sizes in batches:
        lines = b"".join(b"%d%b\n" % (size, b"x" * size) for size in sizes)
        spool.append(lines, is_urgent=False)
        spool, expected = Spool(folder, 1 << 22) if restarts else spool, expected + lines
    assert drained(spool, 0) == expected


def test_a_full_spool_drops_its_oldest_lines_and_counts_them(tmp_path):
    spool, lost = Spool(tmp_path, 4 << 20), 0
    for number in range(10_000):
        spool.append(b"%999d\n" % number, is_urgent=False)
        lost += spool.make_room(0)
    assert sum(path.stat().st_size for path in tmp_path.iterdir()) <= 4 << 20
    assert [*map(int, drained(spool, 0).split())] == list(range(lost, 10_000))


def test_lines_wait_in_memory_when_the_folder_cannot_take_them(tmp_path):
    spool = Spool(tmp_path / "spool", 1 << 22)
    (tmp_path / "spool").rmdir()
    spool.append(b"one\ntwo\n", is_urgent=True)
    assert drained(spool, 0) == b"one\ntwo\n"
    assert spool.lines_after(0, in_memory_only=True) == 2


@pytest.fixture
def listener():
    with socket.create_server(("127.0.0.1", 0)) as made:
        made.settimeout(PATIENCE_S)
        yield made


def outputs_to(listener, *more, folder=None, **settings):
    outputs = Outputs(True, folder)
    outputs.configure(Output(targets=(f"tcp://127.0.0.1:{listener.getsockname()[1]}", *more), **settings))
    return outputs


def events(action, numbers, padding=0):
    envelopes = Envelopes("test")
    return [
        envelopes.event(action, "event", 0, f"#{number}#" + " " * padding) | {"sensor": {}}
        for number in numbers
    ]


def numbers_from(connection, last):
    connection.settimeout(PATIENCE_S)
    numbers = []
    for line in connection.makefile("rb"):
        numbers.append(int(re.search(rb"#(\d+)#", line)[1]))
        if numbers[-1] == last:
            break
    return numbers


def test_what_a_frozen_collector_took_but_never_read_is_sent_again(listener, monkeypatch):
    monkeypatch.setattr(forwarder, "STORING_S", 0.0)
    outputs = outputs_to(listener)
    outputs.put(events("alert", range(3)))
    with listener.accept()[0] as frozen:
        frozen.recv(1, socket.MSG_PEEK)
        wait_until(lambda: not next(iter(outputs.sinks.values())).health.spooled_bytes, "TCP's confirmation")
        frozen.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
    with listener.accept()[0] as second:
        assert numbers_from(second, 2) == [0, 1, 2]
    outputs.close()


def test_a_collector_that_hangs_up_after_reading_gets_one_repeat_not_endless_ones(listener, monkeypatch):
    monkeypatch.setattr(forwarder, "STORING_S", PATIENCE_S)
    outputs = outputs_to(listener)
    outputs.put(events("alert", [0]))
    for _ in range(2):
        with listener.accept()[0] as connection:
            assert numbers_from(connection, 0) == [0]
    outputs.put(events("alert", [1]))
    with listener.accept()[0] as connection:
        assert numbers_from(connection, 1) == [1]
    outputs.close()


def test_after_a_clean_end_the_next_process_repeats_nothing(listener, tmp_path, monkeypatch):
    monkeypatch.setattr(forwarder, "LIVE_PATIENCE_S", PATIENCE_S)
    monkeypatch.setattr(link, "FAREWELL_S", PATIENCE_S)
    for number in range(2):
        outputs = outputs_to(listener, folder=tmp_path)
        outputs.put(events("alert", [number]))
        for sink in outputs.sinks.values():
            sink.begin_closing()
        with listener.accept()[0] as connection:
            assert numbers_from(connection, None) == [number]
        outputs.close()


def test_a_stalled_collector_holds_up_no_other_sink_and_loses_flows_before_alerts(listener, tmp_path):
    file = tmp_path / "events.json"
    outputs = outputs_to(listener, str(file), spool_mb=4)
    stalled = next(iter(outputs.sinks.values()))
    flows = FlowLines((as_json(events("flow", [1000], padding=800)[0]) + b"\n") * 999, 999)
    for batch in range(30):
        outputs.put([flows, *events("alert", [batch])])
        wait_until(lambda: not any(sink.queued for sink in outputs.sinks.values()), "both sinks")
    assert file.read_bytes().count(b"\n") == 30_000
    with listener.accept()[0] as connection:
        received = numbers_from(connection, 29)
    assert [number for number in received if number != 1000] == list(range(30))
    assert stalled.health.lost == 30_000 - len(received) > 0
    outputs.close()
