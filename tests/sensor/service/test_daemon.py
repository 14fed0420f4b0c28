"""The daemon as an operator meets it: status, clear, reload, restart, and what it tells systemd."""

import json
import signal
import socket
import sys
from concurrent.futures import ThreadPoolExecutor, wait
from http.client import HTTPConnection
from pathlib import Path

import pytest
from msgspec.structs import replace

from models.bundle import load_bundle, save_bundle
from tests.lab.hosts import PATIENCE_S, EventFile, wait_until
from tests.sensor.service.samples import write_samples
from tests.support import ROOT, default_bundle, with_action

SETTINGS = "capture.interfaces = ['eth0']\nservice.state_dir = 'state'\n"


class Site:
    def __init__(self, lab):
        self.server, self.client = lab.pair()
        self.config, self.state = lab.folder / "sensor.toml", lab.folder / "state"
        self.write("")

    def write(self, more):
        self.config.write_text(SETTINGS + more)

    def start(self, **options):
        self.sensor = self.server.sensor("--config", self.config, **options)
        return self.sensor

    def command(self, *words):
        return self.server.command(*words, "--config", self.config)

    def status(self, *host):
        return json.loads(self.command("status", *host, "--json").stdout)

    def scan(self):
        """Returns the alert, once nothing of the scan is left to score."""
        self.client.scan(self.server, "1-300")
        alert = self.sensor.wait_for("alert")
        wait_until(lambda: self.status()["stats"]["scored_records"] >= 300, "the whole scan")
        return alert


@pytest.fixture
def site(lab):
    return Site(lab)


def tiers(events):
    return {event["sensor"]["subject"]: event["sensor"]["tier"] for event in with_action(events, "tier")}


def test_status_shows_the_sensor_and_a_host_and_clear_resets_one(site):
    sensor, scanner, victim = site.start(), site.client.address, site.server.address
    incident = site.scan()["sensor"]["incident"]["id"]
    shown = site.command("status").stdout
    for part in ("Watching  eth0", "packets/s", "0 dropped", "Sink      -: ok", "0 of 24 periods", scanner):
        assert part in shown
    shown = site.command("status", victim).stdout
    assert f"port_scan by {scanner} against {victim}" in shown
    assert incident in shown
    assert "MODERATE_RISK after port_scan" in shown

    assert site.command("clear", victim).stdout.startswith(f"{victim} is SAFE, was MODERATE_RISK")
    assert [host["host"] for host in site.status()["hosts"]] == [scanner]
    assert site.command("clear", scanner).status == 0
    assert site.status(scanner)["history"] == []
    assert (site.command("clear", scanner).status, site.command("clear", "laptop").status) == (1, 2)
    events = sensor.stop()
    assert [event["sensor"]["subject"] for event in with_action(events, "clear")] == [victim, scanner]
    assert with_action(events, "resolved")[0]["sensor"]["end_reason"] == "cleared"
    assert set(tiers(events).values()) == {"SAFE"}
    assert f"cleared {scanner}" in sensor.log
    assert "no sensor is running" in site.command("status").stderr


@pytest.mark.parametrize(("number", "status"), [(signal.SIGTERM, 0), (signal.SIGKILL, -9)])
def test_an_incident_goes_on_after_a_restart_with_no_second_alert(site, number, status):
    first = site.start()
    site.client.scan(site.server)
    incident = first.wait_for("alert")["sensor"]["incident"]["id"]
    assert not with_action(first.stop(number, status), "resolved")
    second = site.start()
    resumed = second.wait_for("ongoing")["sensor"]["incident"]
    site.client.scan(site.server)
    wait_until(lambda: site.status()["stats"]["scored_records"] >= 1000, "the second scan")
    findings = site.status("10.9.0.2")["incidents"]
    assert [each["attack"] for each in findings].count("port_scan") == 1, findings
    assert {each["id"] for each in findings} == {resumed["id"]} == {incident}
    assert findings[0]["flows"] > resumed["flows"] + 500
    assert site.status()["network_tier"] == "MODERATE_RISK"
    assert not with_action(second.stop(), "alert", "tier", "resolved")


def test_damaged_files_are_set_aside_and_a_second_sensor_is_refused(site):
    site.state.mkdir()
    for name in ("state.json", "baseline.bundle"):
        (site.state / name).write_text('{"format": 1, "now_')
    sensor = site.start()
    sensor.wait_for_log("cannot be used", times=2)
    assert [path.read_text() for path in site.state.glob("*.damaged-*")] == ['{"format": 1, "now_'] * 2
    assert "another sensor is running" in site.command().stderr
    sensor.stop()


def test_a_replay_leaves_the_daemons_state_alone(site):
    assert site.command("--pcap", ROOT / "sensor/demo.pcap.xz").status == 0
    assert not site.state.exists()


def test_a_reload_swaps_model_and_sinks_and_loses_no_packet_or_flow(site, tmp_path):
    save_bundle(replace(default_bundle(), name="retrained"), tmp_path / "new.bundle")
    site.write("output.flows = true")
    sensor, sent = site.start(), 0
    receiver, sender = site.server.socket(port=7000), site.client.socket()
    site.write("model.bundle = 'new.bundle'\noutput = {flows = true, targets = ['-', 'second.json']}")
    with ThreadPoolExecutor(1) as pool:
        reloading = pool.submit(site.command, "reload")
        while sent < 200_000 and not reloading.done():
            sender.sendto(b"%d" % sent, (site.server.address, 7000))
            sent += bool(receiver.recv(10))
            wait([reloading], 0.001)
        assert reloading.result().status == 0
    assert sensor.wait_for("reload")["sensor"]["model"] == "retrained"
    [flow] = with_action(sensor.stop(), "flow")
    assert flow["source"]["packets"] == sent
    assert flow in EventFile(tmp_path / "second.json")()


def test_a_bad_reload_keeps_the_old_settings_and_says_why(site):
    sensor = site.start()
    for mistake, cause in (
        ("risk.treshold = 0.9", "the nearest is 'risk.threshold'"),
        ("model.bundle = 'sensor.toml'", "is not a model bundle"),
        ("capture.filter = 'prot 80'", "cannot be used"),
        ("output.targets = ['new.json', 'no/folder.json']", "No such file"),
    ):
        site.write(f"allow = [{{reason = 'all', attacker = '10.9.0.2'}}]\n{mistake}")
        refused = site.command("reload")
        assert (refused.status, cause in refused.stderr, cause in sensor.log) == (1, True, True)
    site.scan()
    assert not with_action(sensor.stop(), "reload")


def test_a_new_allow_entry_closes_its_incident_and_counts_its_hits(site):
    sensor = site.start()
    site.scan()
    others = (
        "[[allow]]\nreason = 'another host'\nattacker = '10.9.0.3'\n"
        "[[allow]]\nreason = 'expired'\nattacker = '10.9.0.2'\nexpires = 2020-01-01\n"
        "[[allow]]\nreason = 'another attack'\nattacker = '10.9.0.2'\ntype = 'syn_flood'\n"
    )
    site.write(others)
    sensor.process.send_signal(signal.SIGHUP)
    sensor.wait_for("reload")
    assert site.status()["open_incidents"] == 1
    site.write(others + "[[allow]]\nreason = 'our scanner'\nattacker = '10.9.0.0/30'\ntype = 'port_scan'")
    sensor.process.send_signal(signal.SIGHUP)
    assert sensor.wait_for("resolved")["sensor"]["end_reason"] == "allowed"
    site.client.scan(site.server, "301-600")
    wait_until(lambda: site.status()["allow"][3]["hits"] > 200, "hits")
    assert site.command("reload").status == 0
    events = sensor.stop()
    assert (len(with_action(events, "alert")), set(tiers(events).values())) == (1, {"SAFE"})
    site.start()
    assert [entry["hits"] > 200 for entry in site.status()["allow"]] == [False, False, False, True]


def test_systemd_hears_ready_once_capturing_and_no_watchdog_while_capture_is_stuck(site, tmp_path):
    pytest.importorskip("systemd.daemon", reason="needs the extra [systemd]")
    (stall := tmp_path / "stall.py").write_text(
        "import signal, sys, threading\n"
        "from sensor.capture.live import LiveSource\n"
        "from sensor.cli import main\n"
        "stuck, dropped = threading.Event(), LiveSource.dropped\n"
        "signal.signal(signal.SIGUSR1, lambda *_: stuck.set())\n"
        "def maybe_stuck(self):\n"
        "    if stuck.is_set():\n"
        "        print('stuck', file=sys.stderr, flush=True)\n"
        "        threading.Event().wait()\n"
        "    return dropped(self)\n"
        "LiveSource.dropped = maybe_stuck\n"
        "sys.exit(main())\n"
    )
    systemd = site.server.socket(family=socket.AF_UNIX)
    systemd.bind("\0notify")
    sensor = site.start(
        command=[sys.executable, stall], env={"NOTIFY_SOCKET": "@notify", "PYTHONPATH": str(ROOT)}
    )
    assert systemd.recv(999) == b"READY=1"
    assert systemd.recv(999).startswith(b"WATCHDOG=1\nSTATUS=watching eth0: ")
    sensor.process.send_signal(signal.SIGUSR1)
    sensor.wait_for_log("stuck")
    systemd.settimeout(2.5)
    with pytest.raises(TimeoutError):
        for _already_on_its_way in range(PATIENCE_S // 4):
            systemd.recv(999)


def test_a_dead_thread_ends_the_process_loudly(site):
    program = (
        "import sys; from sensor.cli import main; from sensor.sinks import streams;"
        "streams.AppendedFile.send = lambda *_: 1 / 0; sys.exit(main())"
    )
    site.write("output.targets = ['-', 'events.json']")
    sensor = site.start(command=[sys.executable, "-c", program])
    assert sensor.process.wait(PATIENCE_S) == 1
    assert "ZeroDivisionError" in sensor.log
    assert "died, so the sensor has stopped" in sensor.log


def test_metrics_are_off_by_default_and_on_loopback_when_on(site):
    site.start()
    assert site.server.run("ss -Hltn") == ""
    site.sensor.stop()
    site.write("service.metrics_port = 9477")
    site.start()
    site.scan()
    assert site.server.run("ss -Hltn").split()[3::5] == ["127.0.0.1:9477"]
    connection = HTTPConnection("127.0.0.1", 9477, timeout=PATIENCE_S)
    site.server.inside(connection.connect)
    connection.request("GET", "/metrics")
    lines = set(connection.getresponse().read().decode().splitlines())
    assert {"sensor_alerts_total 1.0", "sensor_network_tier 2.0", 'sensor_sink_up{target="-"} 1.0'} <= lines


def test_check_reports_every_problem_and_writes_nothing(site, tmp_path):
    site.write("output.targets = ['events.json']")
    good = site.command("check")
    assert (good.status, "FAILED" in good.stdout) == (0, False)
    assert not site.state.exists()
    assert not (tmp_path / "events.json").exists()
    site.write("model.bundle = 'gone'\noutput.targets = ['no/events.json', 'tcp://127.0.0.1']")
    bad = site.command("check", "--interface", "eth7")
    failed = [line.split()[1].rstrip(":") for line in bad.stdout.splitlines() if line.startswith("FAILED")]
    assert (bad.status, failed) == (2, ["model", "interfaces", "sink", "sink"])


def test_the_sites_baseline_is_learned_elsewhere_and_kept(site):
    write_samples(site.state, periods=23)
    site.write("service.learning_period_seconds = 1")
    sensor = site.start()
    assert site.status()["baseline"] == {"source": "learning", "periods": 23, "periods_needed": 24}
    shipped = site.status()["model"]
    site.client.send(site.server, 7000)
    wait_until(lambda: site.status()["model"] != shipped, lambda: sensor.log, 4 * PATIENCE_S)
    assert site.status()["baseline"]["source"] == "site"
    assert "sklearn" not in Path(f"/proc/{sensor.process.pid}/maps").read_text()
    assert load_bundle(site.state / "baseline.bundle").name == "site"
    sensor.stop()
    site.start()
    assert site.status()["model"] != shipped
