"""`--jobs`, against plain runs on one file each."""

import csv
import io
import json
import os
import signal
import subprocess
import sys
from functools import partial
from threading import Event

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from features.columns import NAMES
from models.fitting import spread
from sensor.cli import main
from sensor.commands.demo import CAPTURE
from sensor.errors import SensorError, WorkersLost
from sensor.parallel import parcels
from sensor.parallel.workers import Workers
from sensor.training.samples import Drawn, Sample, pooled_rows
from tests.benchmarks.workloads import spoofed_syns
from tests.lab.dask_cluster import wait_until
from tests.models.samples import as_lines, made_table, write_lines
from tests.support import SENSOR, flow_rows, parse_events, replay, run_sensor, with_action

FILES = ("a/day.pcap", "b/day.pcap", "cut.pcap")


def called(capfd, *words):
    """In this process, whose workers then serve the next test too."""
    return main(list(map(str, words))), *capfd.readouterr()


def story(events):
    return [(event["@timestamp"], event["message"]) for event in events]


def test_a_replay_tells_each_captures_own_story_in_turn(archive, capfd):
    alone = [replay(archive / name) for name in FILES]
    capfd.readouterr()
    status, out, err = called(capfd, "--pcap", archive, "--jobs", 2)
    start, *events, stats = parse_events(out)
    assert story(events) == [line for own in alone for line in story(own[1:-1])]
    assert start == alone[0][0]
    assert stats["@timestamp"] == alone[0][-1]["@timestamp"]
    for name in ("packets", "flows", "alerts", "escalations", "scored_records"):
        assert stats["sensor"]["stats"][name] == sum(own[-1]["sensor"]["stats"][name] for own in alone)
    alerts = with_action(events, "alert")
    incidents = [{alert["sensor"]["incident"]["id"] for alert in with_action(own, "alert")} for own in alone]
    assert len({alert["sensor"]["incident"]["id"] for alert in alerts}) == sum(map(len, incidents)) > 6
    assert status == 1
    assert [line.split(": ")[2] for line in err.splitlines() if "error" in line] == [
        str(archive / "0.txt"),
        str(archive / "cut.pcap"),
    ]


def test_flow_events_are_the_same_for_any_number_of_jobs_and_their_ids_differ(archive, capfd):
    one, two = (called(capfd, "--pcap", archive, "--flows", "--jobs", jobs) for jobs in (1, 2))
    assert one[:2] == two[:2]
    events = list(map(json.loads, two[1].splitlines()))
    assert len({event["event"]["id"] for event in events}) == len(events)
    assert len(with_action(events, "flow")) == events[-1]["sensor"]["stats"]["flows"]


def test_a_report_covers_all_captures(archive, tmp_path, capfd):
    words = ["--pcap", archive / "a", archive / "b", "--jobs", 2, "--report", tmp_path / "page.html"]
    status, out, _ = called(capfd, *words)
    page = (tmp_path / "page.html").read_text()
    resolved = with_action(parse_events(out), "resolved")
    assert status == 0
    assert {event["sensor"]["incident"]["id"] in page for event in resolved} == {True}


def test_an_empty_folder_still_gives_the_first_and_the_last_event(tmp_path, capfd):
    status, out, err = called(capfd, "--pcap", tmp_path, "--jobs", 2)
    assert (status, [event["event"]["action"] for event in parse_events(out)]) == (1, ["start", "stats"])
    assert "no files in this folder" in err


def test_features_are_those_of_each_capture_alone(archive, capfd):
    one, two = (called(capfd, "features", "--pcap", archive, "--output", "-", "--jobs", n) for n in (1, 2))
    assert one[:2] == two[:2]
    assert two[0] == 1
    rows = [(row["community_id"], int(row["count"])) for row in csv.DictReader(io.StringIO(two[1]))]
    for name in FILES:
        alone = [(row["community_id"], row["count"]) for row in flow_rows(archive / name)]
        assert sorted(rows[: len(alone)]) == sorted(alone)
        del rows[: len(alone)]
    assert rows == []


def test_a_baseline_is_the_same_for_any_number_of_jobs_and_needs_every_file(archive, tmp_path, capfd):
    words = ["baseline", "--pcap", archive / "a", archive / "b", "--output"]
    assert [called(capfd, *words, tmp_path / f"{jobs}", "--jobs", jobs)[0] for jobs in (1, 2)] == [0, 0]
    assert (tmp_path / "1").read_bytes() == (tmp_path / "2").read_bytes()
    status, _, err = called(capfd, *words, tmp_path / "3", "--jobs", 2, "--pcap", archive / "cut.pcap")
    assert (status, "cut.pcap: cut off" in err, (tmp_path / "3").exists()) == (1, True, False)


def test_stages_fitted_in_other_processes_give_the_same_bundle(tmp_path, capfd, monkeypatch):
    monkeypatch.setattr(spread, "LEAST_ROWS_TO_SHARE", 0)
    table = write_lines(tmp_path / "rows.csv", as_lines(made_table()))
    for jobs in (1, 2):
        assert called(capfd, "train", table, "--output", tmp_path / f"{jobs}", "--jobs", jobs)[0] == 0
    assert (tmp_path / "1").read_bytes() == (tmp_path / "2").read_bytes()


@given(st.lists(st.integers(0, 40), max_size=8), st.integers(1, 30))
def test_pooled_rows_are_those_with_the_lowest_lots_in_their_order(sizes, kept):
    lots = np.random.default_rng(0).random(sum(sizes))
    parts = np.split(lots, np.cumsum(sizes, dtype=int))
    draws = [Drawn(Sample(np.tile(part[:, None], len(NAMES)), None), part) for part in parts]
    winners = sorted(lots)[:kept]
    assert pooled_rows(draws, kept)[:, 0].tolist() == [lot for lot in lots if lot in winners]


def test_large_output_waits_on_disk_and_a_failure_comes_after_it(tmp_path):
    blocks, depot = [os.urandom(parcels.PARCEL_BYTES // 2) for _ in range(9)], parcels.Depot(tmp_path)

    def task(_stop):
        yield from blocks
        raise SensorError("late")

    receipt, delivered = parcels.perform(task, depot.store), []
    assert len(receipt.last_parcel) < parcels.PARCEL_BYTES
    with pytest.raises(SensorError, match="late"):
        delivered.extend(depot.unpack(receipt))
    assert (delivered, list(tmp_path.iterdir())) == (blocks, [])


def test_workers_do_not_run_far_ahead_of_a_slow_reader(tmp_path):
    def task(number, _stop):
        (tmp_path / str(number)).touch()
        yield number

    with Workers(2) as workers:
        numbers = workers.stream([partial(task, number) for number in range(100)], Event())
        for expected, number in enumerate(numbers):
            assert number == expected
            assert len(list(tmp_path.iterdir())) <= number + 32
    assert number == 99


def test_a_worker_that_dies_is_explained():
    with Workers(2) as workers, pytest.raises(WorkersLost, match="fewer --jobs"):
        list(workers.map([partial(os._exit, 9)] * 2))


def test_ctrl_c_keeps_whole_captures_and_leaves_nothing_behind(tmp_path):
    spoofed_syns(tmp_path / "flood.pcap", 300_000)
    (tmp_path / "scratch").mkdir()
    floods = [tmp_path / "flood.pcap"] * 200
    process = subprocess.Popen(
        [*SENSOR, "--pcap", CAPTURE, *floods, "--jobs", "2", "--output", tmp_path / "out"],
        stderr=subprocess.PIPE, text=True, start_new_session=True,
        env=os.environ | {"TMPDIR": str(tmp_path / "scratch")},
    )  # fmt: skip
    try:
        wait_until(lambda: (tmp_path / "out").exists() and "reverse_shell" in (tmp_path / "out").read_text())
        os.killpg(process.pid, signal.SIGINT)  # as a terminal does
        log = process.communicate(timeout=60)[1]  # which ends when the workers have closed it too
    finally:
        process.kill()
    events = parse_events((tmp_path / "out").read_text())
    assert process.returncode == 0
    assert log.startswith(f"sensor: warning: stopped before {tmp_path}/flood.pcap")
    assert len(log.splitlines()) == 1
    assert events[-1]["sensor"]["stats"]["alerts"] == len(with_action(events, "alert"))
    assert list((tmp_path / "scratch").iterdir()) == []


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["--pcap", "-", "--jobs", 1], "workers cannot read standard input"),
        (["features", "--pcap", "-", "--output", "-", "--cluster", "127.0.0.1:1"], "standard input"),
        (["--pcap", os.devnull, "--jobs", 2], "no ordinary file"),
        (["--interface", "lo", "--jobs", 2], "need --pcap"),
        (["--pcap", CAPTURE, "--output", CAPTURE, "--jobs", 2], "both an input and the output"),
        (["--pcap", CAPTURE, CAPTURE, "--filter", "prot 80", "--jobs", 2], "prot 80"),
    ],
)
def test_a_wrong_call_is_explained(words, message, capfd):
    status, out, err = called(capfd, *words)
    assert (status, out) == (2, "")
    assert message in err


def test_without_dask_the_extra_is_named(capfd, monkeypatch):
    monkeypatch.setitem(sys.modules, "distributed", None)
    monkeypatch.delitem(sys.modules, "sensor.parallel.cluster", raising=False)
    status, _, err = called(capfd, "--pcap", CAPTURE, "--cluster", "127.0.0.1:1")
    assert (status, "extra 'dask'" in err) == (1, True)


def test_a_plain_replay_imports_none_of_this():
    imports = run_sensor("--pcap", CAPTURE, env=os.environ | {"PYTHONPROFILEIMPORTTIME": "1"}).stderr
    assert [name for name in ("sensor.pipeline", "sensor.parallel", "joblib") if name in imports] == [
        "sensor.pipeline"
    ]
