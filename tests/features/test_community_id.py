"""The vectors are from the baseline of Corelight's community-id-spec."""

import pytest

from tests.packets import ethernet, icmp, ip, row_of, tcp, timed, udp

WEB = ("128.232.110.120", "66.35.250.204")
MAIL = ("2001:470:e5bf:dead:4957:2174:e82c:4887", "2607:f8b0:400c:c03::1a")
NEIGHBOURS = ("fe80::200:86ff:fe05:80da", "fe80::260:97ff:fe07:69ea")
VECTORS = {
    "1:LQU9qZlK+B5F3KDmev6m5PMibrg=": [
        tcp("S", b"", *WEB, (34855, 80)),
        tcp("S", b"", *WEB[::-1], (80, 34855)),
    ],
    "1:d/FP5EW3wiY1vCndhwleRRKHowQ=": [udp(b"", "192.168.1.52", "8.8.8.8", (54585, 53))],
    "1:X0snYXpgwiv9TZtqg64sgzUn6Dk=": [
        icmp(8, 0, b"", "192.168.0.89", "192.168.0.1"),
        icmp(0, 0, b"", "192.168.0.1", "192.168.0.89"),
    ],
    "1:YHxtAirCG//0OzkcVAukqKQN9xM=": [icmp(11, 0, b"", "10.0.0.1", "10.0.0.2")],
    "1:/qFaeAR+gFe1KYjMzVDsMv+wgU4=": [tcp("S", b"", *MAIL, (63943, 25))],
    "1:dGHyGvjMfljg6Bppwm3bg0LO8TY=": [icmp(135, 0, b"", *NEIGHBOURS), icmp(136, 0, b"", *NEIGHBOURS[::-1])],
    "1:2ObVBgIn28oZvibYZhZMBgh7WdQ=": [
        icmp(3, 0, b"", "3ffe:501:1800:2345::2", "3ffe:507:0:1:200:86ff:fe05:80da")
    ],
    "1:KHlLkgoJW7ifUTyTSgyVfkFHzKw=": [ethernet(ip(46, bytes(8), "10.1.12.1", "10.1.12.2"))],
}


@pytest.mark.parametrize("expected", VECTORS)
def test_the_published_vectors(expected):
    assert {row_of(timed([frame]))["community_id"] for frame in VECTORS[expected]} == {expected}
