"""Saving and restoring, on the demo's incidents."""

import json
import shutil
from pathlib import Path
from threading import Event

import pytest

from features.flow import SECOND
from sensor.assembly import Assembler
from sensor.capacity import capacity_for
from sensor.capture.files import FileSource
from sensor.capture.frames import tick
from sensor.capture.neighbours import Neighbours
from sensor.pipeline import Pipeline
from sensor.service.memory import Memory
from sensor.service.state import StateFolder
from sensor.settings import Settings
from tests.support import ROOT, checked, default_bundle, with_action

FORMAT_1 = Path(__file__).with_name("format1") / "state.json"
DAY = 86_400 * SECOND


class Process:
    """A pipeline with a state folder, without the rest of the daemon."""

    def __init__(self, folder, **capacity):
        source = FileSource([str(ROOT / "sensor/demo.pcap.xz")], Event())
        sizes = capacity_for(32)._replace(**capacity)
        self.pipeline = Pipeline(source, Event(), Settings(name="test"), default_bundle(), sizes)
        self.memory = Memory(self.pipeline, Neighbours(), StateFolder(folder))
        self.hosts = self.pipeline.scoring.hosts

    def restore(self, now_us):
        self.pipeline.now_us = self.pipeline.stamp_us = now_us
        return [*map(checked, self.memory.restore())]

    def wait(self, span_us):
        return [*map(checked, self.pipeline.pass_time(self.pipeline.now_us + span_us))]


def stored(tmp_path, **changes):
    state = json.loads(FORMAT_1.read_text())
    (tmp_path / "state.json").write_text(json.dumps(state | changes))
    return state


def without_ids(events):
    return [event | {"event": event["event"] | {"id": None}} for event in events]


@pytest.mark.parametrize("boots_in_1970", [False, True])
def test_a_restored_sensor_goes_on_exactly_as_one_that_never_stopped(tmp_path, boots_in_1970):
    first = Process(tmp_path / "first")
    assert with_action([event for events in first.pipeline.scored() for event in events], "escalation")
    first.memory.save()
    second = Process(shutil.copytree(tmp_path / "first", tmp_path / "second"))
    second.restore(5 * SECOND if boots_in_1970 else first.pipeline.now_us)
    assert second.hosts.peaks() == first.hosts.peaks()
    expected = first.wait(DAY)
    assert len(with_action(expected, "resolved")) >= 4
    assert without_ids(second.wait(DAY)) == without_ids(expected)


def test_format_1_opens_whole(tmp_path):
    state, process = stored(tmp_path), Process(tmp_path)
    events = process.restore(state["now_us"] + SECOND)
    assert [
        (event["sensor"]["attack"]["type"], event["sensor"]["incident"]["flows"]) for event in events
    ] == [
        ("port_scan", 738),
        ("syn_flood", 1487),
    ]
    attacker = process.hosts.known()["172.16.8.66"]
    assert (attacker.tier.name, attacker.trend) == ("HIGH_RISK", "ESCALATING")
    assert [step.attack for step in attacker.steps][:3] == ["host_sweep", "port_scan", "syn_flood"]
    assert list(process.pipeline.scoring.allow_hits().values()) == [7]


def test_incidents_end_if_the_sensor_was_off_for_long(tmp_path):
    state, process = stored(tmp_path), Process(tmp_path)
    process.restore(state["now_us"] + DAY)
    assert len(with_action(process.wait(0), "resolved")) == 2
    assert process.hosts.network_tier.name == "SAFE"


def test_a_smaller_table_takes_what_fits(tmp_path):
    state, process = stored(tmp_path), Process(tmp_path, incidents=1)
    assert len(process.restore(state["now_us"])) == 1
    process.wait(DAY)
    assert process.hosts.network_tier.name == "SAFE"


@pytest.mark.parametrize(
    "changes",
    [
        {"format": 2},
        {"hosts": []},
        {"incidents": [{"id": "a", "first_us": 0, "closed_us": 0, "closed": {}, "findings": []}]},
    ],
)
def test_a_state_that_cannot_be_used_is_kept_aside(tmp_path, capsys, changes):
    stored(tmp_path, **changes)
    assert Process(tmp_path).restore(0) == []
    assert [path.name.partition("-")[0] for path in tmp_path.iterdir()] == ["state.json.damaged"]
    assert "cannot be used" in capsys.readouterr().err


class SteppedClock(FileSource):
    """A machine that boots in 1970 and is then told the date, and later a slightly earlier one."""

    def batches(self):
        for second, step_us in enumerate([0, 0, 20_000 * DAY, 20_000 * DAY, 19_999 * DAY, 19_999 * DAY], 10):
            self.clock_step_us = step_us
            yield tick(second * SECOND + step_us)


def test_setting_the_machines_clock_is_no_time_gone_by():
    *_, last = Assembler(SteppedClock([], Event()), Event(), capacity_for(16), "").deliveries()
    assert (last.now_us, last.skew_us) == (15 * SECOND, 19_999 * DAY)
