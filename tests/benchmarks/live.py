"""Live capture on a veth pair between two test hosts. Needs root, nginx, wrk and ethtool."""

import os
import re
import signal
import statistics
import subprocess
import tempfile
import time
from pathlib import Path

from tests.benchmarks.endurance import resident_mb
from tests.benchmarks.timing import SURICATA
from tests.lab.hosts import Lab, wait_until

_LOAD_S, _SETTLING_S, _IDLE_S = 10, 2, 60
_NGINX = (
    "daemon off; master_process off; pid nginx.pid; error_log stderr; events {{}}"
    "http {{ access_log off; server {{ listen 80; root {folder}; keepalive_requests {requests}; }} }}"
)
# How many requests a connection carries, each for a page of 8 kB.
_LOADS = {"2 requests a connection": 2, "100 requests a connection": 100}


def _cpu_seconds(process):
    fields = Path(f"/proc/{process.pid}/stat").read_text().rpartition(")")[2].split()
    return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")


def _link_packets(host):
    counts = re.search(r"eth0:(.*)", Path(f"/proc/{host.pid}/net/dev").read_text())[1].split()
    return int(counts[1]) + int(counts[9])


def _sensor(server, _folder):
    """The process, and a function that stops it and returns its drops."""
    sensor = server.sensor("--interface", "eth0")
    return sensor.process, lambda: sensor.stop()[-1]["sensor"]["stats"]["dropped"]


def _suricata(server, folder):
    with (log := folder / "suricata.out").open("w") as file:
        options = ["-l", folder, "--af-packet=eth0", "--runmode", "workers"]
        process = server.start(*SURICATA, *options, stdout=file, stderr=file)
    wait_until(lambda: "Engine started" in log.read_text(), log.read_text)

    def stop():
        process.send_signal(signal.SIGTERM)
        process.wait(120)
        return int(re.search(r"drops: (\d+)", log.read_text())[1])

    return process, stop


def _under_load(start, requests, folder):
    """Packets a second, microseconds of CPU a packet, and drops."""
    lab = Lab(Path(tempfile.mkdtemp(dir=folder)))
    with lab.cleanup:
        server, client = lab.pair()
        for host in (server, client):  # packets of the size that a wire has
            host.run("ethtool -K eth0 tso off gso off gro off")
        (folder / "nginx.conf").write_text(_NGINX.format(folder=folder, requests=requests))
        (folder / "index.html").write_text("<p>A page.</p>\n" * 550)
        server.start("nginx", "-e", "stderr", "-p", folder, "-c", "nginx.conf", stderr=subprocess.DEVNULL)
        process, stop = start(server, folder)
        time.sleep(_SETTLING_S)
        seconds, packets = _cpu_seconds(process), _link_packets(server)
        client.run(f"wrk -t 1 -c 16 -d {_LOAD_S} http://{server.address}/")
        time.sleep(_SETTLING_S)
        seconds, packets = _cpu_seconds(process) - seconds, _link_packets(server) - packets
        return packets / _LOAD_S, 1e6 * seconds / packets, stop()


def link(_data, folder, runs):
    programs = {"Suricata": _suricata, "sensor": _sensor}
    for title, requests in _LOADS.items():
        print(f"\nlive, {title}")
        rounds = [
            {name: _under_load(start, requests, folder) for name, start in programs.items()}
            for _ in range(runs)
        ]
        costs = {name: statistics.median(one[name][1] for one in rounds) for name in programs}
        for name, cost in costs.items():
            rate, drops = (
                statistics.median(one[name][0] for one in rounds),
                sum(one[name][2] for one in rounds),
            )
            share = cost / costs["Suricata"]
            cpu = f"{cost:5.2f} us a packet ({share:.2f} of Suricata's)"
            print(f"  {name:<9} {rate:9,.0f} packets/s {cpu}, {drops:,} drops")


def idle(_data, folder, _runs):
    lab = Lab(folder)
    with lab.cleanup:
        process = lab.pair()[0].sensor("--interface", "eth0", "--state", folder / "state").process
        time.sleep(_SETTLING_S)
        seconds = _cpu_seconds(process)
        time.sleep(_IDLE_S)
        share = (_cpu_seconds(process) - seconds) / _IDLE_S
        print(f"\nidle daemon: {share:.2%} of a core, {resident_mb(process):.0f} MB")
