"""Evidence capture: its limits with frames handed in, and then the daemon on a real link."""

import json
import threading
from pathlib import Path
from types import SimpleNamespace

import pytest
from scapy.layers.inet import UDP
from scapy.utils import RawPcapReader, rdpcap

from sensor.capture.files import FileSource
from sensor.service.evidence_store import EvidenceStore
from sensor.service.recorder import MOST_RECORDINGS, Recorder
from sensor.settings import Evidence
from tests import packets as p
from tests.lab.hosts import wait_until
from tests.support import with_action


def event(number, action="alert", severity=21, incident=None):
    """About a scan of the server by 10.1.0.NUMBER."""
    return {
        "@timestamp": f"2026-01-01T00:00:{number:02}.000000Z",
        "event": {"action": action, "id": f"{number:020x}", "severity": severity},
        "message": "a scan",
        "observer": {"name": "test"},
        "source": {"ip": f"10.1.0.{incident or number}"},
        "destination": {"ip": p.SERVER},
        "sensor": {"attack": {"class": "probe"}, "incident": {"id": f"{incident or number}"}},
    }


class Bench:
    def __init__(self, folder, **settings):
        self.assembler = SimpleNamespace(tap=None)
        self.recorder = Recorder(self.assembler, Evidence(dir=str(folder), **settings))

    def alert(self, number, **details):
        self.recorder.note([alert := event(number, **details)])
        return Path(alert["sensor"]["evidence"]["file"]) if "evidence" in alert["sensor"] else None

    def send(self, number, count=1, size=10):
        with p.saved(p.timed([p.udp(bytes(size), f"10.1.0.{number}")] * count)) as path:
            for batch in FileSource([str(path)], threading.Event()).batches():
                if self.assembler.tap:
                    self.assembler.tap(batch)

    def finish(self):
        self.recorder.close()
        return self.recorder.counters()


def count_in(path):
    with RawPcapReader(str(path)) as reader:
        return len(list(reader))


def test_when_off_there_is_no_tap_field_thread_or_counter():
    threads, bench = set(threading.enumerate()), Bench("")
    assert (bench.alert(1), bench.assembler.tap, bench.finish()) == (None, None, {})
    assert set(threading.enumerate()) <= threads


def test_a_recording_ends_when_full_resolved_or_taken_over_and_the_tap_with_the_last(tmp_path):
    bench = Bench(tmp_path, packets=5)
    assert bench.assembler.tap is None
    files = [bench.alert(number) for number in (1, 2, 3)]
    for number, count in ((1, 9), (2, 2), (3, 1), (9, 4)):
        bench.send(number, count)
    files.append(bench.alert(4, incident=3))
    bench.recorder.note([event(2, "resolved")])
    for number in (1, 2, 3):
        bench.send(number, 3)
    bench.recorder.note([event(3, "resolved")])
    assert bench.assembler.tap is None
    assert bench.finish()["evidence_packets"] == 11
    assert [*map(count_in, files)] == [5, 2, 1, 3]


def test_in_a_storm_the_oldest_of_the_lowest_tier_makes_way(tmp_path):
    bench = Bench(tmp_path)
    files = [
        bench.alert(number, severity=99 if number == 1 else 21) for number in range(1, MOST_RECORDINGS + 2)
    ]
    assert bench.alert(50, severity=10) is None
    for number in (1, 2, 3, MOST_RECORDINGS + 1):
        bench.send(number)
    assert bench.finish()["unrecorded_alerts"] == 1
    assert [*map(count_in, files[:3] + files[-1:])] == [1, 0, 1, 1]


def test_the_cap_holds_over_a_restart_and_spares_other_files(tmp_path):
    (notes := tmp_path / "notes.pcap").write_bytes(bytes(2 << 20))
    files = []
    for numbers in (range(1, 7), range(7, 13)):
        bench = Bench(tmp_path, disk_mb=1)
        for number in numbers:
            files.append(bench.alert(number))
            bench.send(number, 200, size=1000)
        counts = bench.finish()
    assert set(tmp_path.iterdir()) == {notes, *files[4:]}
    assert counts["removed_evidence_files"] == 4
    assert 0.95 < sum(file.stat().st_size for file in files[4:]) / 2**20 <= 1


def test_a_disk_that_hangs_holds_nothing_up(tmp_path, monkeypatch):
    wakes, write = threading.Event(), EvidenceStore._write
    monkeypatch.setattr(EvidenceStore, "_write", lambda *arguments: wakes.wait(60) and write(*arguments))
    bench = Bench(tmp_path)
    file = bench.alert(1)
    bench.send(1, 400, size=60_000)
    lost = bench.recorder.counters()["lost_evidence_packets"]
    assert (file.exists(), lost >= 400 - 16 * 2**20 // 60_000) == (False, True)
    wakes.set()
    assert bench.finish()["evidence_packets"] == count_in(file) == 400 - lost > 0


@pytest.fixture
def hosts(lab):
    server, client = lab.pair()
    lab.wire(server, "eth1", "10.9.1.1", bystander := lab.host(), "10.9.1.2")
    bystander.run("ip route add default via 10.9.1.1")
    return server, client, bystander


def test_live_evidence_outlasts_a_reload_and_a_full_disk_and_is_inspected(lab, hosts):
    (server, client, bystander), config = hosts, lab.folder / "sensor.toml"
    (disk := lab.folder / "disk").mkdir()
    seen, log = server.private_folder(disk), lab.folder / "events.json"

    def configure(more):
        shared = "capture.interfaces = ['eth0', 'eth1']\noutput.targets = ['events.json']\n"
        config.write_text(f"{shared}service.state_dir = 'state'\n{more}")

    def reload(more):
        configure(more)
        assert server.command("reload", "--config", config).status == 0

    def counters():
        return json.loads(server.command("status", "--json", "--config", config).stdout)["stats"]

    def kept(port):
        return [each for each in rdpcap(str(file)) if UDP in each and each[UDP].dport == port]

    configure("")
    sensor = server.sensor("--config", config, events=log)
    reload("evidence.dir = 'disk/evidence'")
    client.scan(server, "1-300")
    alert = sensor.wait_for("alert")
    file = seen / Path(alert["sensor"]["evidence"]["file"]).relative_to(disk)
    bystander.send(server, 7001, 5)
    client.send(server, 7002, 5)
    wait_until(lambda: file.exists() and file.stat().st_size and len(kept(7002)) == 5, "the packets")
    assert (file.stat().st_mode & 0o777, file.parent.stat().st_mode & 0o777, kept(7001)) == (0o640, 0o750, [])

    reload("evidence.dir = 'disk/evidence'\nrisk.threshold = 0.8")
    server.run(f"! cat /dev/zero > {disk}/filler")
    client.send(server, 7003, 10, size=1400)
    sensor.wait_for_log("No space left on device")
    wait_until(lambda: counters()["lost_evidence_packets"] + len(kept(7003)) == 10, "the count")
    (seen / "filler").unlink()
    client.send(server, 7004, 5)
    wait_until(lambda: len(kept(7004)) == 5, "packets after the disk was full")

    assert "\nEvidence  1 files, " in server.command("status", "--config", config).stdout
    reload("")
    client.send(server, 7005, 5)
    stats = with_action(sensor.stop(), "stats")[-1]["sensor"]["stats"]
    assert (kept(7005), stats["evidence_files"], stats["evidence_packets"]) == ([], 1, count_in(file))
    run = server.command("inspect", alert["event"]["id"], "--events", log)
    assert (run.status, f"\n{count_in(file):,} packets" in run.stdout) == (0, True)
