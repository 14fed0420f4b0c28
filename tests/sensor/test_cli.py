"""The main command and the demo, as a user runs them."""

import lzma
import os

import pytest

from sensor.commands.demo import CAPTURE
from tests.lab.campaigns import demo
from tests.support import run_sensor, with_action


def test_the_demo_climbs_every_tier_and_escalates():
    run = run_sensor("demo")
    events = run.events
    assert run.status == 0
    assert [event["sensor"]["attack"]["type"] for event in with_action(events, "alert")] == [
        "host_sweep", "port_scan", "syn_flood", "guess_password", "guessed_login", "reverse_shell",
    ]  # fmt: skip
    assert len({host for event in with_action(events, "alert") for host in event["related"]["ip"]}) == 2
    assert with_action(events, "escalation")[0]["sensor"]["steps"]["tier"] == [
        "LOW_RISK",
        "MODERATE_RISK",
        "HIGH_RISK",
    ]
    assert (events[0]["event"]["action"], events[-1]["event"]["action"]) == ("start", "stats")
    assert events[0]["sensor"]["mode"] == "replay"
    assert [event["@timestamp"] for event in events] == sorted(event["@timestamp"] for event in events)


def test_the_shipped_demo_is_the_one_that_the_generator_writes(tmp_path):
    assert demo(tmp_path / "demo.pcap").read_bytes() == lzma.decompress(CAPTURE.read_bytes())


def test_a_replay_is_the_same_from_a_pipe_in_another_time_zone_with_another_hash_seed():
    elsewhere = os.environ | {"TZ": "Asia/Tokyo", "PYTHONHASHSEED": "7"}
    piped = run_sensor("--pcap", "-", input=CAPTURE.read_bytes(), env=elsewhere)
    assert piped.events == run_sensor("--pcap", CAPTURE).events


def test_every_finished_flow_is_reported_once_with_its_packets():
    events = run_sensor("demo", "--flows").events
    flows, stats = with_action(events, "flow"), events[-1]["sensor"]["stats"]
    assert len(flows) == stats["flows"]
    assert sum(flow["network"]["packets"] for flow in flows) == stats["packets"]
    assert {"SAFE", "HIGH_RISK", "COMPROMISED"} < {flow["sensor"]["tier"] for flow in flows}


@pytest.mark.parametrize(
    ("arguments", "status", "message"),
    [
        ([], 2, "give --pcap PATH or --interface NAME"),
        (["dmeo"], 2, "did you mean 'sensor demo'"),
        (["--pcap", CAPTURE, "--interface", "lo"], 2, "not both"),
        (["--pcap", CAPTURE, "--home-net", "10.0.0.0/33"], 2, "'10.0.0.0/33' is not an address"),
        (["--pcap", CAPTURE, "--output", CAPTURE], 2, "both an input and the output"),
        (["--pcap", CAPTURE, "--model", CAPTURE], 1, "not a model bundle"),
        (["--pcap", "missing\x1b[2J.pcap"], 1, "missing\\x1b[2J.pcap: No such file"),
    ],
)
def test_a_wrong_call_is_explained(arguments, status, message):
    run = run_sensor(*arguments)
    assert run.status == status
    assert message in run.stderr
