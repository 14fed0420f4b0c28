"""Test hosts in network namespaces with no route out, and a sensor running on one of them."""

import ctypes
import json
import os
import signal
import socket
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from datetime import datetime
from itertools import count
from pathlib import Path

import pytest

from tests.support import ROOT, SENSOR, Run, checked, need_programs, with_action

# Far beyond what a loaded machine needs, since a passing test never waits it out.
PATIENCE_S, COMPILING_S = 60, 600
_NETWORK_NAMESPACE = 0x40000000


def wait_until(condition, what="the condition", seconds=PATIENCE_S):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, f"gave up waiting for {what() if callable(what) else what}"
        time.sleep(0.05)
    return result


def seconds_of(stamp):
    return datetime.fromisoformat(stamp).timestamp()


class EventFile:
    def __init__(self, path):
        self.path, self._events, self._read = path, [], 0

    def __call__(self):
        """Every whole line so far."""
        content = self.path.read_bytes()[self._read :] if self.path.exists() else b""
        whole = content[: content.rfind(b"\n") + 1]
        self._read += len(whole)
        self._events += [checked(json.loads(line)) for line in whole.splitlines()]
        return self._events


class Host:
    """Its namespaces last as long as the process `pid`, so nothing is left behind."""

    def __init__(self, lab, pid, enters=("--net", "--mount", f"--wd={ROOT}")):
        self._lab, self.pid, self.address = lab, pid, None
        self.enter = ["nsenter", f"--target={pid}", *enters]

    def run(self, script, **options):
        done = subprocess.run(
            [*self.enter, "sh", "-ec", script],
            capture_output=True,
            text=True,
            timeout=COMPILING_S,
            **options,
        )
        assert done.returncode == 0, f"{script}: {done.stdout} {done.stderr}"
        return done.stdout

    def start(self, *command, **options):
        return self._lab.start(*self.enter, *command, **options)

    def command(self, *arguments, prefix=()):
        """Runs `sensor` to its end."""
        words = [*self.enter, *prefix, *SENSOR, *map(str, arguments)]
        done = subprocess.run(words, capture_output=True, text=True, timeout=COMPILING_S)
        assert "Traceback" not in done.stderr, done.stderr
        return Run(done.returncode, done.stdout, done.stderr)

    def inside(self, make):
        """Calls `make` in this host's network. A socket made there stays there."""

        def entered():
            with Path(f"/proc/{self.pid}/ns/net").open() as namespace:
                assert ctypes.CDLL(None).setns(namespace.fileno(), _NETWORK_NAMESPACE) == 0
            return make()

        with ThreadPoolExecutor(1) as pool:
            return pool.submit(entered).result()

    def socket(self, kind=socket.SOCK_DGRAM, family=socket.AF_INET, port=None):
        made = self._lab.cleanup.enter_context(self.inside(lambda: socket.socket(family, kind)))
        made.settimeout(PATIENCE_S)
        if port:
            made.bind(("", port))
        return made

    def send(self, target, port, packets=1, size=20):
        """Datagrams of one flow, which `target` takes without an answer."""
        with target.socket(port=port) as receiver, self.socket() as sender:
            for _ in range(packets):
                sender.sendto(bytes(size), (target.address, port))
                receiver.recv(size)

    def scan(self, target, ports="1-1000"):
        need_programs("nmap")
        self.run(f"nmap -n -Pn -sS --max-retries 0 --min-rate 2000 -p {ports} {target.address}")

    def private_folder(self, path, size="1m"):
        """Covers `path` for this host alone. Returns the way there for the test."""
        self.run(f"mount -t tmpfs -o size={size} tmpfs {path}")
        return Path(f"/proc/{self.pid}/root{path}")

    def sensor(self, *arguments, **options):
        return Sensor(self, self._lab.file("sensor"), arguments, **options)


class Sensor:
    def __init__(self, host, stem, arguments, events=None, command=SENSOR, env=None, stdout=None):
        """Returns once it captures. `events` is the file that they go to, if not standard output."""
        self.events, self._log = EventFile(events or stem.with_suffix(".out")), stem.with_suffix(".err")
        earlier = len(with_action(self.events(), "start"))
        with stem.with_suffix(".out").open("wb") as output, self._log.open("wb") as log:
            self.process = host.start(
                *command, *arguments, stdout=stdout or output, stderr=log, env=os.environ | (env or {})
            )
        self.wait_for("start", least=earlier + 1, seconds=COMPILING_S)

    @property
    def log(self):
        return self._log.read_text()

    def wait_for(self, action, where=lambda _event: True, least=1, seconds=PATIENCE_S):
        def found():
            is_running = self.process.poll() is None
            events = list(filter(where, with_action(self.events(), action)))
            assert is_running or len(events) >= least, self.log
            return events[least - 1 :]

        return wait_until(found, lambda: f"a {action} event: {self.log} {self.events()[-3:]}", seconds)[0]

    def wait_for_log(self, text, times=1):
        wait_until(lambda: self.log.count(text) >= times, lambda: f"'{text}' in: {self.log}")

    def stop(self, number=signal.SIGTERM, status=0):
        self.process.send_signal(number)
        assert self.process.wait(PATIENCE_S) == status, self.log
        assert "Traceback" not in self.log, self.log
        return self.events()


class Lab:
    def __init__(self, folder):
        self.folder, self.cleanup, self._numbers = folder, ExitStack(), count()

    def file(self, name):
        return self.folder / f"{name}-{next(self._numbers)}"

    def start(self, *command, **options):
        process = subprocess.Popen([*map(str, command)], **{"stdin": subprocess.DEVNULL} | options)
        self.cleanup.enter_context(process)
        self.cleanup.callback(process.kill)
        return process

    def host(self):
        """IPv6 is off, so that a link carries nothing unasked for."""
        if sys.platform != "linux" or os.geteuid():
            pytest.skip("needs root on Linux, to make network namespaces")
        need_programs("ip", "unshare", "nsenter")
        setup = (
            "echo 1 > /proc/sys/net/ipv6/conf/default/disable_ipv6; ip link set lo up; echo; exec sleep 3600"
        )
        holder = self.start("unshare", "--net", "--mount", "sh", "-c", setup, stdout=subprocess.PIPE)
        assert holder.stdout.readline()
        return Host(self, holder.pid)

    def wire(self, near, name, near_address, far, far_address):
        """The far end is called eth0. An address of None leaves the near end without one."""
        near.run(f"ip link add {name} up type veth peer name eth0 netns {far.pid}")
        if near_address:
            near.run(f"ip address add {near_address}/24 dev {name}")
        far.run(f"ip address add {far_address}/24 dev eth0; ip link set eth0 up")
        near.address, far.address = near.address or near_address, far_address
        for host, link in ((near, name), (far, "eth0")):
            wait_until(lambda: "state UP" in host.run(f"ip link show {link}"), "the link")  # noqa: B023

    def pair(self):
        """A server, where the sensor runs, and a client."""
        server, client = self.host(), self.host()
        self.wire(server, "eth0", "10.9.0.1", client, "10.9.0.2")
        return server, client
