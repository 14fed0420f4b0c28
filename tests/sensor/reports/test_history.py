"""What the report makes of a log. Expected values are worked out by hand from each test's own story."""

import json
import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from models.ontology import ontology
from sensor.errors import SensorError
from sensor.reports.events import history as history_module
from sensor.reports.events.history import History
from sensor.reports.events.knowledge import knowledge_of
from sensor.reports.events.page import events_page
from sensor.reports.events.stories import stories
from tests.lab.logs import BEGINNING, Log

ZERO, HOST = BEGINNING.timestamp(), "10.0.0.1"


def gathered(events):
    history = History()
    for event in events:
        history.add(event, "events.json")
    return history


def page(events):
    return events_page(gathered(events), ["events.json"], []).decode()


def content(log):
    return json.loads(re.search('id="data">(.*?)</script>', page(log.events))[1])


def shifted(spans):
    return [(since - ZERO, until - ZERO, *rest) for since, until, *rest in spans]


def lane(log):
    (found,) = [lane for lane in content(log)["hosts"] if lane["subject"] == HOST]
    return shifted(found["spans"]), found["last"]


def interrupted():
    """A flood from second 10; the last sign of life is at 60, and the next process runs from 100 to 200."""
    log = Log()
    log.start(0)
    log.incident(10, "alert", "syn_flood")
    log.tier(10, HOST, "HIGH_RISK", "SAFE")
    log.stats(60, 500, 5)
    log.start(100)
    log.stats(200, 900, 2)
    return log


def test_a_restart_without_state_ends_tiers_and_incidents():
    log = interrupted()
    assert lane(log) == ([(10, 60, 3)], 0)
    assert content(log)["incidents"][0]["status"] == "lost in a restart"
    assert shifted(content(log)["sensors"][0]["gaps"]) == [(60, 100)]


def test_a_restart_with_state_carries_them_on():
    log = interrupted()
    log.incident(100, "ongoing", "syn_flood", began=10)
    assert lane(log) == ([(10, 60, 3), (100, 200, 3)], 3)
    assert [incident["status"] for incident in content(log)["incidents"]] == ["open"]
    log.incident(150, "resolved", "syn_flood", began=10)
    log.tier(150, HOST, "SAFE", "HIGH_RISK")
    assert lane(log) == ([(10, 60, 3), (100, 150, 3)], 0)


def test_an_incident_whose_alert_was_rotated_away_still_shows():
    log = Log()
    log.stats(1000)
    log.incident(1100, "ongoing", "guess_ssh", began=10)
    log.stats(1200)
    assert lane(log) == ([(1000, 1200, 4)], 4)
    assert [(it["type"], it["alerts"]) for it in content(log)["incidents"]] == [("guess_ssh", [])]


def test_a_log_with_a_least_tier_does_not_leave_a_host_at_risk():
    log = Log()
    log.incident(10, "alert", "guess_ssh")
    log.tier(10, HOST, "CRITICAL", "LOW_RISK")
    log.incident(50, "resolved", "guess_ssh", began=10)
    log.tier(50, HOST, "LOW_RISK", "CRITICAL")
    log.stats(900)
    assert lane(log) == ([(10, 10, 1), (10, 50, 4)], 0)


def test_counters_add_up_over_restarts_and_leave_out_what_came_before_the_log():
    log = interrupted()
    log.stats(-120, 7000, 70)
    log.stats(-60, 7100, 71, undecodable={"a": 2, "b": 1})
    watch = gathered(log.events).watches["gateway"]
    health = watch.readings.health(watch.starts)
    assert [health.totals[name] for name in ("packets", "dropped", "undecodable")] == [1500, 8, 3]
    assert shifted(health.drops) == [(-120, -60, 1), (0, 60, 5), (100, 200, 2)]


def test_replays_that_overlap_in_time_each_count_whole():
    log = Log()
    for second, packets in ((0, 100), (5, 300)):
        log.start(second, "replay")
        log.stats(second + 50, packets)
    assert '<td class="text">Packets read</td><td>400</td>' in page(log.events)


def test_a_missing_file_shows_as_a_gap():
    log = Log()
    for minute in (1, 2, 3, 4, 60, 61):
        log.stats(60 * minute, minute)
    assert shifted(content(log)["sensors"][0]["gaps"]) == [(240, 3600)]


def busy():
    log, other = interrupted(), Log("branch")
    log.attack(110, 120, "host_sweep", "10.0.0.7", HOST)
    log.attack(120, 130, "bind_shell", "10.0.0.7", HOST)
    log.attack(140, 150, "bind_shell", "10.0.0.8", "10.0.0.2")
    other.attack(0, 30, "port_scan", "10.0.0.7", HOST)
    return log.events + other.events


@given(st.permutations(busy()))
def test_the_order_of_events_does_not_matter(events):
    assert page(events) == page(busy())


def test_the_attacker_who_climbed_comes_first_and_sensors_stay_apart():
    first, second, third = stories(gathered(busy()).incidents())
    assert (first.attackers, [name for name, _ in first.stages]) == ("10.0.0.7", ["host_sweep", "bind_shell"])
    assert (second.attackers, third.attackers) == ("10.0.0.8", "10.0.0.66")


def test_too_many_incidents_are_refused(monkeypatch):
    monkeypatch.setattr(history_module, "MOST_INCIDENTS", 4)
    with pytest.raises(SensorError, match="at most 4 incidents"):
        gathered(busy())


def test_every_type_has_facts_and_a_step_of_its_class_or_nearer():
    for name in ontology().types + ontology().classes:
        assert knowledge_of(name).facts
        assert knowledge_of(name).next_step != knowledge_of("unheard_of").next_step
