"""Live capture between test hosts."""

import fcntl
import os
import re
import shlex
import signal
import socket
import struct
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from scapy.layers.inet import IP, UDP
from scapy.layers.l2 import Dot1Q, Ether

from features.jit import cache_root
from tests.lab.hosts import seconds_of, wait_until
from tests.support import need_programs, run_sensor, with_action


def flows_by_port(events):
    return {flow["destination"].get("port"): flow for flow in with_action(events, "flow")}


def flow_facts(events):
    return sorted(
        (flow["network"]["community_id"], str(flow["source"]), str(flow["destination"]), str(flow["network"]))
        for flow in with_action(events, "flow")
    )


class Tcpdump:
    def __init__(self, lab, host):
        need_programs("tcpdump")
        self.path = lab.file("capture")
        options = shlex.split("-i eth0 -U --immediate-mode -s 200 -B 16000 -Z root -w")
        self._process = host.start("tcpdump", *options, self.path, stderr=subprocess.PIPE)
        assert b"listening" in self._process.stderr.readline()

    def finish(self, client, server):
        """After a marked datagram, which shows that all before it has been written."""
        with server.socket(port=9), client.socket() as sender:
            sender.sendto(b"the end", (server.address, 9))
            wait_until(lambda: b"the end" in self.path.read_bytes(), "tcpdump")
        self._process.terminate()
        self._process.wait()
        return self.path


def transfer(client, server, size, port=5001):
    with (
        server.socket(socket.SOCK_STREAM, port=port) as listener,
        client.socket(socket.SOCK_STREAM) as sender,
    ):
        listener.listen()
        sender.connect((server.address, port))
        with listener.accept()[0] as receiver, ThreadPoolExecutor(1) as pool:
            pool.submit(sender.sendall, os.urandom(size))
            assert len(receiver.recv(size, socket.MSG_WAITALL)) == size


def send_tagged(client, server, port, *tags):
    frame = Ether(src=client.run("ip -br link show eth0").split()[2], dst="ff:ff:ff:ff:ff:ff")
    for tag in tags:
        frame /= tag
    frame /= IP(src=client.address, dst=server.address) / UDP(sport=40000, dport=port) / b"tagged"
    with client.socket(socket.SOCK_RAW, socket.AF_PACKET) as raw:
        raw.sendto(bytes(frame), ("eth0", 0))


def test_a_scan_alerts_within_five_seconds_of_its_first_packet(lab):
    server, client = lab.pair()
    sensor = server.sensor("--interface", "eth0")
    client.scan(server)
    alert = sensor.wait_for("alert")
    assert seconds_of(alert["@timestamp"]) - seconds_of(alert["event"]["start"]) < 5
    assert (alert["source"]["ip"], alert["destination"]["ip"]) == (client.address, server.address)
    assert alert["sensor"]["attack"]["type"] == "port_scan"
    assert alert["observer"]["ingress"]["interface"]["name"] == "eth0"
    assert alert["network"]["direction"] == "internal"
    assert with_action(sensor.stop(), "resolved")[0]["sensor"]["end_reason"] == "end_of_input"


def test_flows_expire_on_a_silent_link_and_waiting_costs_little(lab):
    server, client = lab.pair()
    sensor = server.sensor("--interface", "eth0", "--flows")

    def wakeups():
        statuses = "".join(
            path.read_text() for path in Path(f"/proc/{sensor.process.pid}/task").glob("*/status")
        )
        return sum(map(int, re.findall(r"\bvoluntary_ctxt_switches:\s*(\d+)", statuses)))

    def busy_seconds():
        fields = Path(f"/proc/{sensor.process.pid}/stat").read_text().split()
        return (int(fields[13]) + int(fields[14])) / os.sysconf("SC_CLK_TCK")

    transfer(client, server, 100)
    began, before = time.monotonic(), (busy_seconds(), wakeups())
    assert sensor.wait_for("flow")["sensor"]["end_reason"] == "closed"
    # It sleeps rather than spins. Both bounds are many times what it needs.
    assert busy_seconds() - before[0] < 0.2 * (time.monotonic() - began)
    assert wakeups() - before[1] < 1000 * (time.monotonic() - began)


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGINT])
def test_a_signal_flushes_what_has_only_just_arrived(lab, number):
    server, client = lab.pair()
    sensor = server.sensor("--interface", "eth0", "--flows")
    client.send(server, 7000, packets=5)
    events = sensor.stop(number)
    assert flows_by_port(events)[7000]["source"]["packets"] == 5
    assert events[-1]["sensor"]["stats"]["flows"] == 1


def test_live_capture_and_replay_give_the_same_flows(lab):
    server, client = lab.pair()
    sensor, tcpdump = server.sensor("--interface", "eth0", "--flows"), Tcpdump(lab, server)
    transfer(client, server, 2_000_000)
    client.send(server, 7000, packets=3, size=1400)
    client.scan(server, "1-200")
    send_tagged(client, server, 7001, Dot1Q(vlan=5))
    capture = tcpdump.finish(client, server)
    live = sensor.stop()
    assert len(flow_facts(live)) >= 204
    assert flow_facts(live) == flow_facts(run_sensor("--pcap", capture, "--flows").events)
    sender = flows_by_port(live)[5001]["source"]
    assert sender["bytes"] > 2_000_000
    assert sender["bytes"] / sender["packets"] > 1500, "offloading made packets larger than the link's"


def test_tags_that_the_kernel_strips_are_read_without_their_priority(lab):
    server, client = lab.pair()
    sensor = server.sensor("--interface", "eth0", "--flows")
    send_tagged(client, server, 7001, Dot1Q(vlan=100, prio=7, dei=1))
    send_tagged(client, server, 7002, Dot1Q(vlan=4094), Dot1Q(vlan=7))
    send_tagged(client, server, 7003, Dot1Q(vlan=0, prio=5))
    client.send(server, 7004)
    flows = flows_by_port(sensor.stop())
    vlans = [flows[port]["network"].get("vlan") for port in range(7001, 7005)]
    assert vlans == [{"id": "100"}, {"id": "4094"}, None, None]
    assert flows[7001]["source"]["bytes"] == 20 + 8 + len("tagged")


@pytest.mark.parametrize(
    ("expression", "ports"), [("udp port 7001 or port 7003", {7001, 7003}), ("vlan 100", {7001, 7002})]
)
def test_a_filter_means_the_same_live_and_on_files(lab, expression, ports):
    server, client = lab.pair()
    sensor = server.sensor("--interface", "eth0", "--flows", "--filter", expression)
    tcpdump = Tcpdump(lab, server)
    for port in (7001, 7002):
        send_tagged(client, server, port, Dot1Q(vlan=100, prio=3))
        client.send(server, port + 2)
    replayed = run_sensor("--pcap", tcpdump.finish(client, server), "--flows", "--filter", expression)
    assert set(flows_by_port(sensor.stop())) == set(flows_by_port(replayed.events)) == ports


@pytest.mark.parametrize(
    ("interfaces", "ports"),
    [(["lo"], {7000}), (["eth0", "eth1"], {7001, 7002}), (["any"], {7000, 7001, 7002, 7003})],
)
def test_each_packet_of_the_chosen_interfaces_counts_once(lab, interfaces, ports):
    server, *clients = (lab.host() for _ in range(4))
    for number, client in enumerate(clients):
        lab.wire(server, f"eth{number}", f"10.9.{number}.1", client, f"10.9.{number}.2")
    sensor = server.sensor("--flows", *(f"--interface={name}" for name in interfaces))
    for port, target in enumerate([server, *clients], 7000):
        server.send(target, port, packets=4)
    flows = flows_by_port(sensor.stop())
    assert {port: flow["network"]["packets"] for port, flow in flows.items()} == dict.fromkeys(ports, 4)


def test_an_interface_without_ethernet_headers(lab):
    host = lab.host()
    if not Path("/dev/net/tun").exists():
        pytest.skip("needs /dev/net/tun")
    with host.inside(lambda: Path("/dev/net/tun").open("r+b", buffering=0)) as tun:
        set_interface, tun_without_header = 0x400454CA, 0x1001
        fcntl.ioctl(tun, set_interface, struct.pack("16sH22x", b"tun0", tun_without_header))
        host.run("ip address add 10.9.0.1 peer 10.9.0.2 dev tun0; ip link set tun0 up")
        sensor, service = host.sensor("--interface", "tun0", "--flows"), host.socket(port=7000)
        tun.write(bytes(IP(src="10.9.0.2", dst="10.9.0.1") / UDP(sport=40000, dport=7000) / b"ping"))
        service.sendto(b"answer", service.recvfrom(10)[1])
        flow = flows_by_port(sensor.stop())[7000]
    assert (flow["source"]["bytes"], flow["destination"]["bytes"]) == (32, 34)


def test_what_the_kernel_drops_is_counted(lab, tmp_path):
    server, client = lab.pair()
    (tmp_path / "small.toml").write_text("memory_mb = 16")
    sensor = server.sensor("--interface", "eth0", "--config", tmp_path / "small.toml")
    sensor.process.send_signal(signal.SIGSTOP)
    client.send(server, 7000, packets=5000, size=1400)  # 7 MB, for a ring of 2 MB
    sensor.process.send_signal(signal.SIGCONT)
    stats = sensor.stop()[-1]["sensor"]["stats"]
    assert stats["dropped"] > 3000
    assert 5000 <= stats["dropped"] + stats["packets"] <= 5010  # with some ARP


def test_the_advice_on_missing_privileges_works(lab):
    need_programs("setpriv")
    server, client = lab.pair()
    # A user who may not capture, but may read this checkout and its compile cache wherever they are.
    setpriv = "setpriv --securebits=+no_setuid_fixup"
    nobody = f"{setpriv} --reuid=65534 --inh-caps=+dac_override --ambient-caps=+dac_override"
    refused = server.command("--interface", "eth0", prefix=nobody.split())
    assert refused.status == 1
    advice = re.search(r"sudo setpriv (.*) --interface NAME", refused.stderr)[1]
    advice = re.sub(r"\$\(id -.\)", "65534", advice).replace("+net_raw", "+net_raw,+dac_override")
    advice = advice.replace("--reset-env", f"--reset-env env SENSOR_CACHE_DIR={cache_root()}")
    command = shlex.split(f"{setpriv} {advice}")
    sensor = server.sensor("--interface", "eth0", "--flows", command=command)
    assert "Uid:\t65534" in Path(f"/proc/{sensor.process.pid}/status").read_text()
    client.send(server, 7000)
    assert 7000 in flows_by_port(sensor.stop())


def test_a_mistyped_interface_is_refused_with_those_there_are(lab):
    run = lab.pair()[0].command("--interface", "eht0")
    assert (run.status, run.stderr) == (
        2,
        "sensor: error: there is no interface 'eht0'; this machine has lo, eth0\n",
    )


def test_an_interface_may_come_late_go_down_vanish_and_return(lab, tmp_path):
    server, client = lab.host(), lab.host()
    sensor = server.sensor("--interface", "lan", "--flows", "--state", tmp_path / "state")
    sensor.wait_for_log("lan is down or missing")
    lab.wire(server, "lan", "10.9.0.1", client, "10.9.0.2")
    sensor.wait_for_log("watching lan")
    client.send(server, 7000)
    server.run("ip link set lan down")
    sensor.wait_for_log("lan is down or missing", times=2)
    server.run("ip link delete lan")
    lab.wire(server, "lan", "10.9.0.1", client, "10.9.0.2")
    sensor.wait_for_log("watching lan", times=2)
    client.send(server, 7001)
    assert set(flows_by_port(sensor.stop())) == {7000, 7001}
