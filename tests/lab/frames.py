"""Frames in memory, for the stage that only live capture runs. They never reach a link."""

from ipaddress import ip_network

import numpy as np
from scapy.layers.dhcp import BOOTP
from scapy.layers.inet import IP, UDP
from scapy.layers.l2 import Ether

from sensor.capture.frames import FRAME, LINK_ETHERNET
from sensor.capture.sieve import Sieve

ROUTER = "02:00:00:00:00:01"


def from_device(mac, packet):
    return Ether(src=mac, dst=ROUTER) / packet


def dhcp_request(mac, address, name):
    message = BOOTP(chaddr=bytes.fromhex(mac.replace(":", "")), options=b"c\x82Sc")
    options = bytes([53, 1, 3, 12, len(name)]) + name + b"\xff"
    return from_device(mac, IP(src=address, dst="10.0.0.1") / UDP(sport=68, dport=67) / message / options)


def sifted(frame, sieve=None, seconds=0, interface=1, is_outgoing=False):
    """The sieve, and whether the frame counts."""
    if not sieve:
        sieve = Sieve()
        sieve.set_on_link([ip_network("10.0.0.0/24")])
    data, frames = np.frombuffer(bytearray(bytes(frame)), np.uint8), np.zeros(1, FRAME)
    frames["time_us"], frames["link"], frames["interface"] = int(seconds * 1e6), LINK_ETHERNET, interface
    frames["captured"] = frames["length"] = len(data)
    return sieve, len(sieve.sift(data, frames, np.array([is_outgoing], np.uint8))) == 1
