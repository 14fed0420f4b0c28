"""The queue in front of a destination."""

import time
from threading import Event

from sensor.events.envelope import FlowLines, one_by_one
from sensor.sinks.health import Health
from sensor.sinks.routes import Route
from sensor.sinks.sink import QUEUED_EVENTS, Sink
from tests.lab.hosts import wait_until

FLOWS, ALERT = FlowLines(b"{}\n" * 500, 500), {"event": {"action": "alert"}}


class Slow:
    may_recover = False

    def __init__(self):
        self.is_open, self.received = Event(), []

    def send(self, events, _route):
        self.is_open.wait()
        time.sleep(0.001)
        self.received += one_by_one(events)

    def close(self):
        pass


def test_live_capture_never_waits_and_sheds_flows_before_alerts():
    destination = Slow()
    sink = Sink(destination, Route(repr), Health("slow"), is_live=True)
    for _ in range(30):
        sink.put([FLOWS, FLOWS, ALERT])
    destination.is_open.set()
    wait_until(lambda: not sink.queued)
    assert destination.received.count(ALERT) == 30
    assert sink.health.lost == 30_030 - len(destination.received) > QUEUED_EVENTS


def test_the_last_flush_waits_for_a_destination_that_is_only_slow():
    destination = Slow()
    destination.is_open.set()
    sink = Sink(destination, Route(repr), Health("slow"), is_live=True)
    for _ in range(30):
        sink.put([FLOWS, FLOWS], is_ending=True)
    sink.close()
    assert (len(destination.received), sink.health.lost) == (30_000, 0)
