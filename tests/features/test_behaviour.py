"""The behaviour columns, against values worked out by hand."""

from ipaddress import ip_address
from math import exp

import pytest

from features.protocols import ACK, RST
from tests.lab import talk
from tests.lab.scene import BACK, OUT, Opaque, Say, Scene
from tests.support import flow_rows

CLIENT, SERVER, FAR = map(ip_address, ("10.0.0.1", "10.0.1.1", "198.51.100.1"))


@pytest.fixture
def scene():
    return Scene("behaviour")


@pytest.fixture
def last(scene, tmp_path):
    """Checks columns of the flow that began last. The capture ends with it, so nothing has faded since."""

    def check(only=None, **expected):
        row = flow_rows(scene.write(tmp_path / "scene.pcap", only))[-1]
        for name, value in expected.items():
            assert row[name] == (value if isinstance(value, str) else pytest.approx(value, rel=0.01)), name

    return check


def faded(horizon_s, *ages_s):
    return sum(exp(-age / horizon_s) for age in ages_s)


def test_ports_of_one_target(scene, last):
    scene.connect(0, CLIENT, SERVER, 80, delay=0.001)
    for time, port in ((10, 81), (15, 81), (20, 82)):
        scene.knock(time, CLIENT, SERVER, port, answer=RST | ACK)
    last(
        went_ahead=0, start_seen=1, private_ends=2, pair_ports_5s=faded(5, 0, 10, 20),
        pair_ports_2m=faded(120, 0, 10, 20), pair_ports_2h=3, pair_failed=2 / 3,
        source_flows_5s=faded(5, 0, 5, 10, 20), source_flows_2m=faded(120, 0, 5, 10, 20),
        source_failed=faded(120, 0, 5, 10) / faded(120, 0, 5, 10, 20), source_hosts_2m=faded(120, 20),
        target_flows_5s=faded(5, 0, 5, 10, 20), target_sources_2h=1,
        target_unanswered_5s=2 * faded(5, 0, 5, 10),
    )  # fmt: skip


def test_hosts_of_one_subnet_and_service(scene, last):
    for time, target, port in ((0, SERVER, 22), (5, FAR, 22), (10, SERVER + 1, 80), (15, SERVER + 2, 22)):
        scene.knock(time, CLIENT, target, port)
    last(
        subnet_hosts_5s=faded(5, 0, 5, 15), subnet_hosts_2h=3, service_hosts_5s=faded(5, 0, 10, 15),
        service_hosts_2h=3, service_failed=1, source_hosts_5s=faded(5, 0, 5, 10, 15), login_service="ssh",
    )  # fmt: skip


def test_a_regular_channel(scene, last):
    says = talk.request(scene, "/a", FAR, talk.FALSE_BROWSER, 404, 100)
    for number in range(4):
        scene.segment(10 * number, CLIENT, FAR, (40_000 + number, 80), ACK, payload=says[0].payload)
        scene.segment(
            10 * number + 0.01, FAR, CLIENT, (80, 40_000 + number), ACK | 1, payload=says[1].payload
        )
    # The jitter starts at the first gap, and loses a fifth with each of the three.
    last(
        channel_interval=10, channel_jitter=0.8**3, channel_flows_2m=faded(120, 0, 10, 20, 30),
        channel_alike=3 / 4,
        channel_requests_2m=faded(120, 0, 10, 20, 30), channel_errors=1, channel_failed=0, channel_empty=0,
        channel_paths=faded(120, 30) / faded(120, 0, 10, 20, 30), service_brief_2h=4, http_requests=1,
        http_bare_host=1, http_false_browser=1, web_port=1, private_ends=1, turns=1, start_seen=0,
    )  # fmt: skip


def test_connections_held_open(scene, last):
    for number in range(5):
        says = [Say(OUT, b"GET /?q=1'+or+1=1 HTTP/1.1\r\nHost: example.org\r\n")]
        scene.connect(2 * number, CLIENT, SERVER, 80, says, end="open", window=0)
    scene.connect(10, CLIENT, SERVER, 80, says, end="open", window=0)
    last(channel_open=5, http_unfinished=1, window_closed=1, http_injections=1, http_bare_host=0)


def test_dns_names(scene, last):
    for time, name, kind in (
        (0, "ab12.t.example.co.uk", talk.TXT),
        (0.1, "ab12.t.example.co.uk", talk.A),
        (0.2, "cd34ef.t.example.co.uk", talk.A),
    ):
        scene.exchange(time, CLIENT, SERVER, 53, talk.lookup(scene, name, kind), source_port=40_000)
    # With their length bytes, the parts before the domain take 7, 7 and 9 bytes.
    last(
        dns_name_length=23 / 3, dns_longest_label=7, dns_odd_types=1 / 3, dns_odd_letters=6 / 23,
        domain_names_2m=2, domain_bytes_2m=16, payload="read",
    )  # fmt: skip


@pytest.mark.parametrize(("changes", "messages", "mismatches"), [(False, 0, 0), (True, 6, 3)])
def test_echo_payloads(scene, last, changes, messages, mismatches):
    for number in range(3):
        usual = scene.random.randbytes(16) + bytes(range(16, 56))
        sent, reply = (scene.random.randbytes(56) if changes else usual for _ in range(2))
        scene.echo(number, CLIENT, SERVER, sent, reply, number)
    last(echo_messages=messages, echo_mismatches=mismatches)


def test_unsolicited_answers_are_their_senders_doing(scene, last):
    for number in range(3):
        scene.datagram(number / 1000, FAR + number, SERVER, (123, 40_000), Opaque(440))
    last(unsolicited=1, target_sources_5s=3, target_failed=1, source_flows_5s=1)


@pytest.mark.parametrize("way", [OUT, BACK])
def test_a_download_seen_in_one_direction_went_ahead(scene, last, way):
    scene.connect(0, CLIENT, FAR, 443, [Say(BACK, Opaque(50_000))], opens=False, end="open")
    last(only=way, went_ahead=1, target_unanswered_5s=0)


def test_the_largest_of_the_last_two_replies(scene, last):
    sizes = (50, 1400, 50, 1300, 50, 1200, 50, 76, 50, 90, 50, 28)
    scene.connect(0, CLIENT, SERVER, 22, [Say(turn % 2, Opaque(size)) for turn, size in enumerate(sizes)])
    last(turns=11, late_reply=90)


def test_shells_are_told_apart_by_who_answers(scene, last):
    scene.connect(0, CLIENT, SERVER, 4444, talk.shell(BACK))
    last(originator_shell=3, responder_shell=0, responder_spoke_first=1)
    scene.connect(100, CLIENT, SERVER, 23, [*talk.plain_login(scene, 23, [False, True]), *talk.shell(OUT)])
    last(originator_shell=0, responder_shell=0, login_accepted=1, channel_refusals_2h=1)
