"""Files, pipes and terminals."""

import os
import pty
import re
import subprocess
from contextlib import suppress

import pytest

from tests.lab.hosts import EventFile, wait_until
from tests.support import ROOT, SENSOR, parse_events, run_sensor, with_action

DEMO = ["--pcap", ROOT / "sensor/demo.pcap.xz"]


def test_each_sink_has_its_own_format_and_lowest_tier(tmp_path):
    (tmp_path / "sensor.toml").write_text(
        "output.targets = ['-', {to = 'all.cef', format = 'cef'}, {to = 'grave.json', min_tier = 'CRITICAL'}]"
    )
    events = run_sensor(*DEMO, "--config", tmp_path / "sensor.toml").events
    assert re.findall(r"externalId=(\w+)", (tmp_path / "all.cef").read_text()) == [
        event["event"]["id"] for event in events
    ]
    grave = parse_events((tmp_path / "grave.json").read_text())
    assert {event["sensor"].get("tier") for event in grave} == {None, "CRITICAL", "COMPROMISED"}
    assert (grave[0], grave[-1]) == (events[0], events[-1])


def test_a_file_is_appended_to_and_a_torn_last_line_swallows_no_event(tmp_path):
    (path := tmp_path / "events.json").write_text('{"cut off')
    run = run_sensor("demo", "--output", path, "--output", "-")
    assert path.read_text() == '{"cut off\n' + run.stdout


@pytest.mark.parametrize(
    ("target", "status", "message"),
    [
        ("/dev/full", 1, "events were not delivered to /dev/full"),
        ("/no/such/folder/events.json", 1, "No such file or directory"),
        ("http://127.0.0.1", 2, "expected udp://, tcp:// or tls://"),
        ("tcp://127.0.0.1:99999", 2, "out of range"),
    ],
)
def test_a_sink_that_cannot_work_is_named(target, status, message):
    run = run_sensor("demo", "--output", target)
    assert run.status == status
    assert message in run.stderr


def test_a_reader_that_leaves_ends_a_replay_quietly():
    with subprocess.Popen(
        [*SENSOR, "demo", "--flows"], stdout=subprocess.PIPE, stderr=subprocess.PIPE
    ) as demo:
        assert parse_events(demo.stdout.readline())[0]["event"]["action"] == "start"
        demo.stdout.close()
        assert (demo.wait(120), b"error" in demo.stderr.read()) == (0, False)


def test_a_reader_that_stalls_holds_up_neither_another_sink_nor_the_end(lab, tmp_path):
    (server, client), log = lab.pair(), tmp_path / "events.json"
    options = ["--interface=eth0", "--flows", "--output=-", f"--output={log}"]
    sensor = server.sensor(*options, events=log, stdout=subprocess.PIPE)
    client.scan(server)
    assert len(with_action(sensor.stop(status=1), "flow")) >= 1000
    assert "events were not delivered to -" in sensor.log


def test_a_file_follows_rotation_and_recovers_from_a_full_disk_with_no_torn_line(lab, tmp_path):
    (server, client), disk = lab.pair(), tmp_path / "disk"
    disk.mkdir()
    view = server.private_folder(disk, "1m")
    (view / "ballast").write_bytes(bytes(1_000_000))
    sensor = server.sensor("--interface=eth0", "--flows", "--output=-", f"--output={disk}/events.json")
    client.scan(server, "1-500")
    sensor.wait_for_log("No space left on device")
    (view / "events.json").rename(view / "events.json.1")
    (view / "ballast").unlink()
    sensor.wait_for_log("again")
    wait_until(EventFile(view / "events.json"), "the new file")
    events = sensor.stop()
    assert parse_events((view / "events.json.1").read_text() + (view / "events.json").read_text()) == events
    assert events[-1]["sensor"]["stats"]["write_failures"] > 0


def on_terminal(*arguments, **variables):
    ours, theirs = pty.openpty()
    environment = {name: value for name, value in os.environ.items() if "COLOR" not in name}
    environment |= {"TERM": "xterm", "COLUMNS": "200", **variables}
    with subprocess.Popen([*SENSOR, *arguments], stdout=theirs, stderr=theirs, env=environment) as process:
        os.close(theirs)
        shown = b""
        with suppress(OSError):  # how Linux says that the other end has closed
            while chunk := os.read(ours, 1 << 16):
                shown += chunk
    os.close(ours)
    assert process.returncode == 0
    return shown.decode()


def test_a_terminal_gets_coloured_lines_a_progress_bar_and_a_summary():
    shown = on_terminal("demo")
    assert re.search(r"\x1b\[1;37;41malert +COMPROMISED", shown)
    assert "reading" in shown
    assert re.search(r"Read [\d,]+ packets in [\d,]+ flows.*Highest tier of each host", shown, re.DOTALL)
    assert "{" not in shown


def test_colour_can_be_switched_off_and_json_stays_whole_on_a_terminal():
    assert "41m" not in on_terminal("demo", NO_COLOR="1")
    plain = re.sub(r"\x1b\[[\d;?]*\w", "", on_terminal("demo", "--format", "json"))
    assert parse_events("\n".join(re.findall(r"\{.*\}", plain))) == run_sensor("demo").events
