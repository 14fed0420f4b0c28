import json
import os
import subprocess
import sys

import pytest
from scapy.utils import RawPcapReader

from sensor.cli import main
from sensor.packets import dissection
from tests import packets as p
from tests.support import ROOT, need_programs, replay, run_sensor, with_action

DEMO = ROOT / "sensor/demo.pcap.xz"


@pytest.fixture(scope="module")
def events():
    return replay(DEMO)


def written(path, events):
    path.write_text("".join(json.dumps(event) + "\n" for event in events))
    return path


def alert_of(events, kind):
    return next(each for each in with_action(events, "alert") if each["sensor"]["attack"]["type"] == kind)


@pytest.fixture
def inspect(events, tmp_path, capsys):
    """In this process. Gives the exit status, and all that was printed."""
    log = written(tmp_path / "events.json", events)

    def run(*words, name=None, pcap=("--pcap", DEMO)):
        name = name or alert_of(events, "reverse_shell")["event"]["id"]
        status = main(list(map(str, ["inspect", name, "--events", log, *pcap, *words])))
        return status, "".join(capsys.readouterr())

    return run


def count_in(path):
    with RawPcapReader(str(path)) as reader:
        return len(list(reader))


def test_an_alert_gives_its_packets_a_filter_and_an_entry_that_silences_it(events, tmp_path):
    need_programs("tshark")
    log, saved = written(tmp_path / "events.json", events), tmp_path / "shell.pcap"
    (tmp_path / "config.ini").write_text("[other]\n")  # PyShark would read it
    name, env = alert_of(events, "reverse_shell")["event"]["id"], os.environ | {"PYTHONPATH": str(ROOT)}
    run = run_sensor(
        "inspect", name[:8].upper(), "--events", log, "--pcap", DEMO, "--output", saved, cwd=tmp_path, env=env
    )
    assert run.status == 0
    assert "1 x SYN to port 4444" in run.stdout
    shown = run.stdout.partition("Wireshark filter:\n")[2].splitlines()[0]
    theirs = subprocess.check_output(["tshark", "-nr", saved, "-Y", shown], text=True).splitlines()
    assert len(theirs) == count_in(saved) == 16  # the incident's own total
    assert saved.stat().st_mode & 0o777 == 0o600
    (tmp_path / "sensor.toml").write_text(run.stdout.partition("add to the settings:\n")[2])
    silenced = with_action(replay(DEMO, config=tmp_path / "sensor.toml"), "alert")
    assert "reverse_shell" not in [alert["sensor"]["attack"]["type"] for alert in silenced]


@pytest.mark.parametrize("missing", ["tshark", "PyShark"])
def test_without_a_dissector_the_packets_are_still_saved(inspect, tmp_path, monkeypatch, missing):
    if missing == "tshark":
        monkeypatch.setenv("PATH", str(tmp_path))
    else:
        monkeypatch.setitem(sys.modules, "pyshark", None)
    status, text = inspect("--output", tmp_path / "out.pcap")
    assert (status, count_in(tmp_path / "out.pcap")) == (0, 16)
    assert ("apt install tshark" if missing == "tshark" else "pip install pyshark") in text


@pytest.mark.parametrize(("script", "message"), [("exec sleep 60", "did not finish"), ("exit 3", "crashed")])
def test_a_tshark_that_hangs_or_fails_is_reported(inspect, tmp_path, monkeypatch, script, message):
    (tmp_path / "tshark").write_text(f"#!/bin/sh\n{script}\n")
    (tmp_path / "tshark").chmod(0o755)
    monkeypatch.setenv("PATH", f"{tmp_path}:{os.environ['PATH']}")
    monkeypatch.setattr(dissection, "PATIENCE_S", 1 if message == "did not finish" else 60)
    status, text = inspect()
    assert (status, message in text, "tcp.port == 4444" in text) == (1, True, True)


def test_an_incident_id_gives_all_its_alerts(inspect, events):
    status, text = inspect(name=alert_of(events, "port_scan")["sensor"]["incident"]["id"])
    assert status == 0
    assert [line for line in text.splitlines() if line.startswith("type")] == [
        'type = "host_sweep"',
        'type = "port_scan"',
    ]


def test_mistakes_are_named(inspect, events, tmp_path):
    (other := tmp_path / "other.pcap").write_bytes(p.pcap([(0, p.udp())]))
    escalation, log = with_action(events, "escalation")[0], tmp_path / "events.json"
    initials = [event["event"]["id"][0] for event in events]
    for (status, text), expected, message in (
        (inspect(name="zzz"), 1, "no alert or incident"),
        (inspect(name=max(initials, key=initials.count)), 2, "ids start with"),
        (inspect(name=escalation["event"]["id"]), 2, escalation["sensor"]["steps"]["incident"][-1]),
        (inspect(pcap=()), 2, "names no evidence file"),
        (inspect(pcap=("--pcap", other)), 1, "holds 1 packet from 2023-11-14 22:13:20"),
        (inspect(pcap=("--pcap", log)), 1, "not a pcap or pcapng"),
        (inspect("--output", log), 2, "both an input and the output"),
        (inspect("--output", other, pcap=("--pcap", other)), 2, "both an input and the output"),
        (inspect("--output", tmp_path / "no/out.pcap"), 1, "No such file"),
    ):
        assert (status, message in text) == (expected, True), text


def test_a_log_without_the_alert_or_a_lost_evidence_file_says_so(inspect, events, tmp_path):
    alert = json.loads(json.dumps(alert_of(events, "reverse_shell")))
    written(tmp_path / "events.json", with_action(events, "resolved"))
    assert "give the older files too" in inspect(name=alert["sensor"]["incident"]["id"])[1]
    alert["sensor"]["evidence"], alert["message"] = {"file": str(tmp_path / "gone.pcap")}, "\x1b[2J"
    written(tmp_path / "events.json", [alert])
    status, text = inspect(pcap=())
    assert (status, "gone.pcap is not there" in text, "\x1b" in text) == (1, True, False)
