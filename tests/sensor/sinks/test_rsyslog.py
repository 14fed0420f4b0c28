"""Every syslog transport, against a real rsyslog with the configuration that we ship."""

import json
import re
import subprocess
import time

import pytest

from tests.lab.hosts import wait_until
from tests.support import ROOT, SENSOR, need_programs, parse_events


class Rsyslog:
    def __init__(self, host, folder):
        need_programs("rsyslogd", "openssl", "ss")
        self._host, self._folder, self._received = host, folder, folder / "sensors.json"
        self.ca_file, self.headers = folder / "ca.pem", folder / "headers"
        host.run(
            f"cd {folder}; openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 2"
            " -subj /CN=collector -addext subjectAltName=IP:127.0.0.1 -keyout collector.key -out ca.pem;"
            "cp ca.pem collector.pem"
        )
        # The host gets a /dev of its own, so that this is not the machine's /dev/log.
        host.private_folder("/dev")
        host.run("mknod -m 666 /dev/null c 1 3; mknod -m 666 /dev/urandom c 1 9")
        shipped = (ROOT / "packaging/siem/rsyslog.conf").read_text()
        shipped = shipped.replace("/var/log", str(folder)).replace("/etc/rsyslog.d/tls", str(folder))
        headers = f'action(type="omfile" file="{self.headers}" template="header")\n'
        (folder / "rsyslog.conf").write_text(
            'template(name="header" type="string" string="%pri-text% %hostname% %app-name% %msgid%\\n")\n'
            + shipped.replace("    action(", f"{headers}action(")
            + 'module(load="imuxsock")\nif $programname == "sensor" then call sensor\n'
        )
        self.start()

    def start(self):
        self._process = self._host.start("rsyslogd", "-n", "-iNONE", "-f", self._folder / "rsyslog.conf")
        wait_until(lambda: ":6514 " in self._host.run("[ ! -S /dev/log ] || ss -lnt"), "rsyslog to listen")

    def stop(self):
        self._process.terminate()
        self._process.wait()

    def lines(self):
        text = self._received.read_text() if self._received.exists() else ""
        return [line.lstrip() for line in text.split("\n")[:-1]]


@pytest.fixture
def config(tmp_path):
    (tmp_path / "sensor.toml").write_text("name = 'gateway'\noutput.ca_file = 'ca.pem'")
    return ["--config", tmp_path / "sensor.toml"]


DEMO = ["--pcap", ROOT / "sensor/demo.pcap.xz"]


@pytest.mark.parametrize(
    ("target", "form"),
    [
        ("syslog", "json"),
        ("udp://127.0.0.1", "json"),
        ("tcp://127.0.0.1:514", "json"),
        ("tls://127.0.0.1", "json"),
        ("tcp://127.0.0.1", "cef"),
        ("tls://127.0.0.1:6514", "text"),
    ],
)
def test_rsyslog_receives_each_event_whole_and_once(lab, tmp_path, config, target, form):
    host = lab.host()
    rsyslog = Rsyslog(host, tmp_path)
    run = host.command(*DEMO, *config, "--format", form, "--output", target, "--output", "-")
    assert (run.status, "warning" in run.stderr) == (0, False), run.stderr
    sent = run.stdout.splitlines()
    wait_until(lambda: len(rsyslog.lines()) >= len(sent), "the events")
    rsyslog.stop()
    assert sorted(rsyslog.lines()) == sorted(sent)
    if form == "json":
        assert len(parse_events(run.stdout)) > 10
    if target != "syslog":
        assert {"daemon.info gateway sensor start", "daemon.crit gateway sensor alert"} <= set(
            rsyslog.headers.read_text().splitlines()
        )


def test_tls_refuses_a_collector_that_it_cannot_verify(lab, tmp_path):
    host = lab.host()
    rsyslog = Rsyslog(host, tmp_path)
    for ca_file, name, verdict in (
        ("", "127.0.0.1", "FAILED .* self.signed"),
        ("ca.pem", "localhost", "FAILED .* mismatch"),
        ("ca.pem", "127.0.0.1", "ok .* certificate verified"),
    ):
        (tmp_path / "tls.toml").write_text(f"[output]\nca_file = '{ca_file}'\ntargets = ['tls://{name}']")
        checked = host.command("check", "--config", tmp_path / "tls.toml", "--interface", "lo")
        assert re.search(verdict, checked.stdout), checked.stdout
    sensor = host.sensor("--interface", "lo", "--output", "-", "--output", "tls://127.0.0.1")
    sensor.wait_for_log("cannot write events to tls://127.0.0.1: self")
    assert not rsyslog.lines()


def test_local_syslog_without_a_daemon_is_an_error(lab):
    host = lab.host()
    host.private_folder("/dev")
    run = host.command("demo", "--output", "syslog")
    assert run.status == 1
    assert "no syslog daemon listens on /dev/log" in run.stderr


def test_every_event_arrives_despite_an_outage_and_a_restart(lab, tmp_path, config):
    server, client = lab.pair()
    rsyslog, log = Rsyslog(server, tmp_path), tmp_path / "events.json"
    (tmp_path / "tcp").mkdir()
    collector = Rsyslog(client, tmp_path / "tcp")
    targets = [log, "tls://127.0.0.1", f"tcp://{client.address}"]
    arguments = [*config, "--interface=eth0", "--flows", "--state", tmp_path / "state"]
    arguments += [f"--output={target}" for target in targets]

    sensor = server.sensor(*arguments, events=log)
    client.scan(server, "1-6000")
    wait_until(lambda: len(rsyslog.lines()) > 500, "flows to be under way")
    rsyslog.stop()
    collector.stop()
    stopped_at = time.monotonic()
    # Meanwhile, a replay finds nobody there.
    replay = server.start(
        *SENSOR,
        "demo",
        "--output=tcp://127.0.0.1",
        "--output=-",
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
    )
    sensor.stop()
    assert "wait in the spool" in sensor.log
    sensor = server.sensor(*arguments, events=log)
    client.scan(server, "7001-11500")
    replayed, complaint = replay.communicate(timeout=120)
    assert replay.returncode == 1
    assert f"{len(replayed.splitlines())} events were not delivered to tcp://127.0.0.1" in complaint.decode()
    assert time.monotonic() - stopped_at >= 30
    rsyslog.start()
    collector.start()
    latest = sensor.wait_for("flow", least=10_500)["event"]["id"]
    wait_until(
        lambda: all(latest in "".join(each.lines()) for each in (rsyslog, collector)), "the spools", 300
    )
    events = sensor.stop()

    sent = {event["event"]["id"] for event in events}
    assert len(sent) == len(events) > 10_000
    for receiver in (rsyslog, collector):
        wait_until(lambda: {json.loads(line)["event"]["id"] for line in receiver.lines()} == sent, "every id")  # noqa: B023
    # Neither the events nor the retries were taken for traffic.
    assert not [event for event in events if event.get("destination", {}).get("ip") == client.address]
    assert events[-1]["sensor"]["stats"]["own_packets"] > 0


def test_events_wait_while_a_udp_collector_refuses_them(lab, tmp_path):
    host = lab.host()
    sensor = host.sensor("--interface=lo", "--flows", "--output=-", "--output=udp://127.0.0.1")
    sensor.wait_for_log("Connection refused")
    rsyslog = Rsyslog(host, tmp_path)
    events = sensor.stop()
    wait_until(lambda: parse_events("\n".join(rsyslog.lines())) == events, rsyslog.lines)
    assert [event["event"]["action"] for event in events] == ["start", "stats"]
