from hypothesis import given
from hypothesis import strategies as st
from scapy.layers.inet import ICMP, IP, TCP, UDP, fragment
from scapy.layers.inet6 import ICMPv6ND_NS, IPv6
from scapy.layers.l2 import ARP, Dot1Q

from sensor.capture.sieve import Sieve
from tests.lab.frames import ROUTER, dhcp_request, from_device, sifted

OLD, NEW = "02:00:00:00:00:0a", "02:00:00:00:00:0b"
SYN = IP(src="10.0.0.7", dst="10.1.0.7") / TCP(sport=40000, dport=80)


def test_a_packet_counts_once_from_parent_over_vlan_and_bridge_to_its_way_out():
    sieve, routed = Sieve(), SYN.copy()
    routed.ttl -= 1
    for _identical_retry in range(2):
        assert sifted(from_device(OLD, Dot1Q(vlan=10) / SYN), sieve, interface=1)[1]
        assert not sifted(from_device(OLD, SYN), sieve, interface=2)[1]
        assert not sifted(from_device(OLD, SYN), sieve, interface=3)[1]
        assert not sifted(from_device(ROUTER, Dot1Q(vlan=20) / routed), sieve, interface=1, is_outgoing=True)[
            1
        ]
    assert sieve.counters()["repeated_packets"] == 6


def test_a_flow_may_arrive_over_several_interfaces():
    sieve = Sieve()
    for number in range(4):
        segment = IP(src="10.0.0.7", dst="10.1.0.7") / TCP(sport=40000, dport=80, seq=number)
        assert sifted(from_device(OLD, segment), sieve, interface=number % 2)[1]


def test_only_our_own_traffic_to_the_collector_is_ignored():
    sieve, event = Sieve(), IP(src="10.0.0.1", dst="10.0.0.9") / UDP(sport=40000, dport=514) / bytes(2000)
    sieve.ignore("10.0.0.1", "10.0.0.9", 17, 514)
    refusal = IP(src="10.0.0.9", dst="10.0.0.1") / ICMP(type=3, code=3) / bytes(event)[:100]
    for packet in (event, *fragment(event), refusal):
        assert not sifted(from_device(OLD, packet), sieve)[1]
    for packet in (
        IP(src="10.0.0.2", dst="10.0.0.9") / UDP(sport=40000, dport=514),
        IP(src="10.0.0.1", dst="10.0.0.9") / UDP(sport=40000, dport=515),
        IP(src="10.0.0.1", dst="10.0.0.9") / TCP(sport=40000, dport=514),
    ):
        assert sifted(from_device(OLD, packet), sieve)[1]


def test_only_on_link_hosts_have_a_mac():
    sieve, _ = sifted(from_device(OLD, SYN))
    sifted(from_device(ROUTER, IP(src="203.0.113.9", dst="10.0.0.7") / TCP()), sieve)
    sifted(from_device(NEW, IPv6(src="fd00::7", dst="ff02::1:ff00:1") / ICMPv6ND_NS()), sieve)
    devices = map(sieve.neighbours.device, ("10.0.0.7", "203.0.113.9", "fd00::7"))
    assert list(devices) == [("02-00-00-00-00-0A", None), None, ("02-00-00-00-00-0B", None)]


def test_a_claim_by_arp_takes_an_address_only_from_a_silent_holder():
    sieve, _ = sifted(from_device(OLD, SYN))
    sifted(from_device(OLD, SYN), sieve, seconds=100)
    sifted(from_device(NEW, ARP(op=2, hwsrc=NEW, psrc="10.0.0.7")), sieve, seconds=101)
    assert sieve.neighbours.device("10.0.0.7").mac.endswith("0A")
    sifted(from_device(NEW, SYN), sieve, seconds=131)
    assert sieve.neighbours.device("10.0.0.7").mac.endswith("0B")


REQUEST = bytes(dhcp_request(OLD, "10.0.0.7", b"a-name-of-some-length"))


def test_a_name_is_never_read_past_the_end_of_its_frame():
    for length in range(len(REQUEST) - 30, len(REQUEST) + 1):
        name = sifted(REQUEST[:length])[0].neighbours.device("10.0.0.7").name
        assert (name or "") == REQUEST[len(REQUEST) - 22 : min(length, len(REQUEST) - 1)].decode()


@given(st.integers(0, len(REQUEST)), st.binary(max_size=60))
def test_any_damaged_frame_is_passed_on_to_the_decoder(length, rest):
    assert sifted(REQUEST[:length] + rest)[1]
