"""The sinks, and the commands that read no packets."""

import lzma
import socket
import subprocess
import sys

from tests.benchmarks import workloads
from tests.benchmarks.timing import compare, replay, suricata
from tests.lab.hosts import Lab
from tests.lab.public import public_captures
from tests.support import SENSOR, run_sensor

_READ_CSV = [sys.executable, "-c", "import sys, pyarrow.csv; pyarrow.csv.read_csv(sys.argv[1])"]


def _free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


def sinks(data, folder, runs):
    capture = workloads.overlay(workloads.real_traffic(data), folder / "built.pcap", 4_000_000)
    flows = [*SENSOR, "--pcap", capture, "--flows"]
    ours = {f"file, {name}": replay(capture, "--flows", "--format", name) for name in ("json", "cef", "text")}
    ours["standard output"] = ["sh", "-c", '"$@" | cat > /dev/null', "sh", *flows]
    key, config = folder / "collector.pem", folder / "tls.toml"
    request = (
        "openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=collector -addext subjectAltName=IP:127.0.0.1"
    )
    subprocess.run([*request.split(), "-keyout", key, "-out", key], check=True, capture_output=True)
    config.write_text(f'[output]\nca_file = "{key}"')
    listeners = {
        "udp": "UDP-RECV:{}",
        "tcp": "TCP-LISTEN:{},fork",
        "tls": f"OPENSSL-LISTEN:{{}},fork,verify=0,cert={key}",
    }
    lab = Lab(folder)
    with lab.cleanup:
        for scheme, listener in listeners.items():
            port = _free_port()
            lab.start("socat", "-u", listener.format(port) + ",bind=127.0.0.1", "/dev/null")
            ours[scheme] = [*flows, "--config", config, "--output", f"{scheme}://127.0.0.1:{port}"]
        compare("4,000,000 packets with --flows, by sink", suricata(capture) | ours, folder, runs)


def tables(data, folder, runs):
    rows = lzma.decompress((data / "tables/nsl-kdd/KDDTrain+.txt.xz").read_bytes()).splitlines(True)
    table, bundle = folder / "table.csv", folder / "model.bundle"
    for count in (1000, len(rows)):
        table.write_bytes(b"".join(rows[:count]))
        training = {"train": [*SENSOR, "train", table, "--output", bundle]}
        compare(f"{count:,} rows of NSL-KDD", training, folder, 1)
    for count in (1000, 1_000_000):
        table.write_bytes(b"".join((rows * 8)[:count]))
        scoring = {"score": [*SENSOR, "score", table, "--model", bundle, "--output", "verdicts.csv"]}
        compare(f"{count:,} rows", scoring | {"Arrow only reading them": [*_READ_CSV, table]}, folder, runs)


def reports(data, folder, runs):
    attacks = [capture.path for capture in public_captures(data, "attacks") if capture.packets < 3000]
    month = workloads.overlay(attacks, folder / "month.pcap", 4_000_000, spread_s=30 * 86_400)
    for title, call in (
        ("the demo", ["demo"]),
        ("a month of attacks, with flows", ["--pcap", month, "--flows"]),
    ):
        (events := folder / "events.json").unlink(missing_ok=True)
        run_sensor(*call, "--output", events)
        text = events.read_bytes()
        lines, alerts = text.count(b"\n"), text.count(b'"action":"alert"')
        title += f": {lines:,} events, {alerts:,} alerts"
        compare(title, {"report": [*SENSOR, "report", events, "--output", "report.html"]}, folder, runs)
