"""A reader of the manual: a folder with files under the names that it uses, and a shell to type into."""

import lzma
import os
import subprocess
import sys
from ipaddress import ip_address
from pathlib import Path

import pyarrow as pa

from sensor.commands.demo import CAPTURE
from tests.docs.manual import block_with, typed
from tests.lab import attacks, ordinary
from tests.lab.scene import Scene
from tests.models.samples import as_lines, made_table, write_lines
from tests.packets import pcap, pcapng, timed, udp
from tests.support import ROOT, parse_events

PROGRAMS = Path(sys.executable).parent
SHELL = ["bash", "-o", "pipefail", "-ec"]
# Of the demo's capture, as capinfos counts them, and the stages that tests/lab/campaigns.py puts in it.
DEMO_PACKETS = 5679
DEMO_ATTACKS = {"host_sweep", "port_scan", "syn_flood", "guess_password", "guessed_login", "reverse_shell"}
_TUESDAY_S = (2 * 24 + 5) * 3600 + 60  # from a scene's start to 2026-03-03 14:01, as in the labels


def _datagrams(*sources):
    """One flow of one packet from each."""
    return timed([udp(b"x", source=source) for source in sources])


def _tuesday(path, is_attacked):
    scene = Scene("manual")
    for visit in range(30):
        ordinary.browse(scene, _TUESDAY_S + 20 * visit, scene.inside(), pages=1)
    if is_attacked:
        attacks.guess_ssh(scene, _TUESDAY_S, ip_address("203.0.113.7"), ip_address("192.168.1.10"), gap=2)
    scene.write(path)


def write_samples(folder):
    for name in ("archive", "captures", "quiet-week", "rotated", "tables"):
        (folder / name).mkdir()
    demo = lzma.decompress(CAPTURE.read_bytes())
    for name in ("capture.pcap", "monday.pcap", "archive/a.pcap", "archive/b.pcap"):
        (folder / name).write_bytes(demo)
    three = _datagrams("10.0.0.7", "10.0.0.8", "10.0.0.9")
    (folder / "monday.pcapng").write_bytes(pcapng(three))
    (folder / "tuesday.pcap.zst").write_bytes(pa.compress(pcap(three), "zstd", asbytes=True))
    for name in ("day.pcap", "rotated/1.pcap", "rotated/2.pcap"):
        (folder / name).write_bytes(pcap(three))
    _tuesday(folder / "captures/tuesday.pcap", is_attacked=True)
    _tuesday(folder / "quiet-week/tuesday.pcap", is_attacked=False)
    for seed, name in enumerate(("KDDTrain+.txt", "KDDTest+.txt")):
        for place in (folder, folder / "tables"):
            write_lines(place / name, as_lines(made_table(seed=seed), header=False))
    write_lines(folder / "flows.csv", as_lines(made_table({"neptune": 9}, seed=2), labels=False))
    (folder / "labels.toml").write_text(block_with("toml", "[[attack]]"))


class Reader:
    def __init__(self, folder):
        self.folder = folder
        self.environment = os.environ | {"PATH": f"{PROGRAMS}:{os.environ['PATH']}", "PYTHONPATH": str(ROOT)}
        self.substitutes = {
            "/archive/": folder / "archive",
            "/var/log/captures/": folder / "rotated",
            "DIR": "tables",
            "FILE": "sensor.toml",
            "TYPE": "port_scan",
            "head:": "127.0.0.1:",
        }

    def shell(self, script):
        done = subprocess.run(
            [*SHELL, script],
            cwd=self.folder,
            env=self.environment,
            capture_output=True,
            text=True,
            timeout=600,
        )
        assert done.returncode == 0, f"{script}: {done.stdout} {done.stderr}"
        assert "Traceback" not in done.stderr, done.stderr
        return done.stdout

    def run(self, command):
        return self.shell(typed(command, self.substitutes))

    def start(self, host, command, name, prefix=""):
        """On a test host. Its output goes to NAME.out and NAME.err."""
        with (
            (self.folder / f"{name}.out").open("w") as output,
            (self.folder / f"{name}.err").open("w") as log,
        ):
            script = prefix + typed(command, self.substitutes).removesuffix(" &")
            return host.start(
                "env", "-C", self.folder, *SHELL, script, env=self.environment, stdout=output, stderr=log
            )

    def text(self, name):
        return (self.folder / name).read_text()

    def events(self, name="events.json"):
        return parse_events(self.text(name))
