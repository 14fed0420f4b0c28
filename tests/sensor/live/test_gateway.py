"""A real gateway: masquerading, a port forward, a bridge with two hosts, and a second inside network."""

import json
import socket
import subprocess
from types import SimpleNamespace

import pytest

from tests.lab.hosts import wait_until
from tests.support import need_programs, with_action

RULES = """
table ip nat {
    chain out { type nat hook postrouting priority 100; oifname "wan" masquerade; }
    chain in { type nat hook prerouting priority -100; iifname "wan" udp dport 8080 dnat to 10.2.0.2:7003; }
}
"""


@pytest.fixture
def site(lab):
    need_programs("nft")
    gateway, outside, laptop, printer, server = (lab.host() for _ in range(5))
    lab.wire(gateway, "wan", "203.0.113.1", outside, "203.0.113.9")
    lab.wire(gateway, "port1", None, laptop, "10.1.0.2")
    lab.wire(gateway, "port2", None, printer, "10.1.0.3")
    lab.wire(gateway, "dmz", "10.2.0.1", server, "10.2.0.2")
    gateway.run(
        "ip link add br0 up type bridge; ip link set port1 master br0; ip link set port2 master br0;"
        "ip address add 10.1.0.1/24 dev br0; ip route add default via 203.0.113.9;"
        "echo 1 > /proc/sys/net/ipv4/ip_forward"
    )
    gateway.run("nft -f -", input=RULES)
    for host in (laptop, printer, server):
        host.run(f"ip route add default via {host.address[:-1]}1")
    return SimpleNamespace(gateway=gateway, outside=outside, laptop=laptop, printer=printer, server=server)


@pytest.mark.parametrize("interfaces", [["auto"], ["port1", "port2", "br0", "dmz"]])
def test_each_packet_counts_once_under_its_hosts_own_address(site, interfaces):
    sensor = site.gateway.sensor("--flows", *(f"--interface={name}" for name in interfaces))
    for port, target in ((7000, site.outside), (7001, site.printer), (7002, site.server)):
        site.laptop.send(target, port, packets=5)
    service, visitor = site.server.socket(port=7003), site.outside.socket()
    visitor.sendto(b"hello", ("203.0.113.1", 8080))
    service.sendto(b"welcome", service.recvfrom(10)[1])
    assert visitor.recv(10) == b"welcome"
    events = sensor.stop()
    assert sorted(
        (
            flow["destination"]["port"],
            flow["source"]["ip"],
            flow["destination"]["ip"],
            flow["network"]["packets"],
        )
        for flow in with_action(events, "flow")
        if flow["network"].get("transport") == "udp"
    ) == [
        (7000, "10.1.0.2", "203.0.113.9", 5),
        (7001, "10.1.0.2", "10.1.0.3", 5),
        (7002, "10.1.0.2", "10.2.0.2", 5),
        (7003, "203.0.113.9", "10.2.0.2", 2),
    ]
    assert events[-1]["sensor"]["stats"]["repeated_packets"] >= 5


def test_a_packet_that_is_cut_up_on_its_way_out_still_counts_once(site):
    need_programs("ethtool")
    site.gateway.run("ethtool -K dmz tso off gso off")
    sensor = site.gateway.sensor("--flows", "--interface=auto")
    listener, sender = (
        site.server.socket(socket.SOCK_STREAM, port=7000),
        site.laptop.socket(socket.SOCK_STREAM),
    )
    listener.listen()
    sender.connect((site.server.address, 7000))
    sender.sendall(bytes(14_000))
    with listener.accept()[0] as receiver:
        receiver.recv(14_000, socket.MSG_WAITALL)
    [flow] = [flow for flow in with_action(sensor.stop(), "flow") if flow["destination"].get("port") == 7000]
    assert 14_000 < flow["source"]["bytes"] < 21_000


def test_a_host_is_watched_on_its_only_interface(lab):
    host, router = lab.pair()
    host.run(f"ip route add default via {router.address}; echo 1 > /proc/sys/net/ipv4/ip_forward")
    host.run("ip link add docker0 up type bridge; ip address add 172.17.0.1/16 dev docker0")
    assert "ok      interfaces: eth0\n" in host.command("check", "--interface", "auto").stdout


def test_alerts_name_the_device_and_its_tier_does_not_pass_to_the_next(site, lab, tmp_path):
    need_programs("dnsmasq", "busybox")
    state, laptop = tmp_path / "state", site.laptop
    sensor = site.gateway.sensor("--interface=auto", "--state", state)

    def lease(mac, name):
        server = site.gateway.start(
            "dnsmasq", "--no-daemon", "--conf-file=/dev/null", "--port=0", "--interface=br0", "--no-ping",
            "--leasefile-ro", "--dhcp-range=10.1.0.2,10.1.0.2", stderr=subprocess.DEVNULL,
        )  # fmt: skip
        wait_until(lambda: ":67 " in site.gateway.run("ss -uln"), "dnsmasq")
        laptop.run(f"ip link set eth0 address {mac}")
        laptop.run(f"busybox udhcpc -i eth0 -fnq -t 30 -T 1 -s /bin/true -x hostname:{name}")
        server.kill()
        server.wait()

    lease("02:00:00:00:00:0a", "annas-laptop")
    laptop.scan(site.outside)
    alert = sensor.wait_for("alert")
    assert alert["source"] == {"ip": "10.1.0.2", "mac": "02-00-00-00-00-0A", "domain": "annas-laptop"}
    assert alert["destination"] == {"ip": "203.0.113.9"}
    assert alert["observer"]["ingress"]["interface"]["name"] == "br0"
    assert alert["network"]["direction"] == "outbound"

    def status(*host):
        return json.loads(site.gateway.command("status", *host, "--state", state, "--json").stdout)

    assert status()["watching"] == "dmz, br0"
    wait_until(lambda: status()["stats"]["scored_records"] >= 1000, "the whole scan to be scored")
    lease("02:00:00:00:00:0b", "guest")
    assert "passed from 02-00-00-00-00-0A to 02-00-00-00-00-0B" in sensor.wait_for("clear")["message"]
    now = status("10.1.0.2")
    assert (now["tier"], now["history"], now["name"]) == ("SAFE", [], "guest")
