"""The sinks, and the commands that read no packets."""

import lzma
import socket
import subprocess
import sys
from importlib.util import find_spec

from tests.benchmarks import workloads
from tests.benchmarks.timing import compare, replay, suricata
from tests.lab.hosts import Lab
from tests.lab.logs import write_month
from tests.support import SENSOR, run_sensor

_READ_CSV = [sys.executable, "-c", "import sys, pyarrow.csv; pyarrow.csv.read_csv(sys.argv[1])"]


def _free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


def _local_sinks(host, flows):
    """On a host with sockets of its own, so that nothing reaches this machine's logs."""
    for path in ("/dev", "/run"):
        host.private_folder(path)
    host.run("mknod -m 666 /dev/null c 1 3; mkdir -p /run/systemd/journal")
    sockets = {"syslog": "/dev/log"}
    if find_spec("systemd"):
        sockets["journal"] = "/run/systemd/journal/socket"
    for path in sockets.values():
        host.start("socat", "-u", f"UNIX-RECV:{path}", "/dev/null")
    return {name: [*host.enter, *flows, "--output", name] for name in sockets}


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
        ours |= _local_sinks(lab.host(), flows)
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


def reports(_data, folder, runs):
    """The peer only drops the flow lines."""
    demo = run_sensor("demo", "--flows").stdout.encode()
    flows = [line for line in demo.splitlines(True) if b'"action":"flow"' in line]
    daily_flows = b"".join(flows[line % len(flows)] for line in range(100_000))
    for incidents in (0, 5000, 100_000):
        (logs := folder / f"logs-{incidents}").mkdir()
        if incidents:
            write_month(logs, incidents, daily_flows)
        else:
            (logs / "events.json").write_bytes(demo)
        commands = {
            "report": [*SENSOR, "report", logs, "--output", "report.html"],
            "zcat | grep": ["sh", "-c", f"""zcat -f {logs}/* | grep -vF '"action":"flow"' > rest"""],
        }
        title = (
            f"a month of logs: {incidents:,} incidents, 3,000,000 flows" if incidents else "the demo's events"
        )
        compare(title, commands, folder, runs)
