"""Every KDD column, worked out by hand."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from features.columns.kdd import KDD, LONG_WINDOW, STATES, TIME_WINDOW
from tests.packets import (
    CLIENT,
    CLIENT6,
    SERVER,
    SERVER6,
    Connection,
    ethernet,
    fragment,
    icmp,
    ip,
    picked,
    row_of,
    rows_of,
    tcp,
    timed,
    udp,
    udp_datagram,
)

ENDINGS = {"ok": ">S <SA >A", "silent": ">S", "refused": ">S <RA"}


def flagged(script, connection=None):
    connection = connection or Connection()
    for step in script.split():
        connection.send("><".index(step[0]), flags=step[1:])
    return connection.packets


def network(flows):
    """Each flow is its start, responder, port, source port and outcome."""
    packets = [
        packet
        for number, (start, host, port, source_port, outcome) in enumerate(flows)
        for packet in flagged(
            ENDINGS[outcome], Connection(port, source_port, f"10.1.0.{number}", host, start)
        )
    ]
    return sorted(packets, key=lambda packet: packet[0])


TELNET = Connection(23).open().talk(
    "<login: ", ">admin\r\n", "<Password: ", ">one\r\n", "<Login incorrect\r\nlogin: ",
    ">admin\r\n", "<Password: ", ">two\r\n", "<Login incorrect\r\nlogin: ",
    ">guest\r\n", "<Password: ", ">three\r\n", "<$ ",
    ">cat /etc/shadow\r\n", "<cat: Permission denied\r\n$ ",
    ">su\r\n", "<Password: ", ">four\r\n", "<# ",
    ">cc a.c\r\n", "<# ", ">echo a > b\r\n", "<# ", ">bash\r\n", "<# ",
)  # fmt: skip
FTP = Connection(21).open().talk(
    "<220 Ready\r\n", ">USER root\r\n", "<331 Go on\r\n", ">PASS x\r\n", "<230 In\r\n", ">SITE EXEC ls\r\n"
)  # fmt: skip
A, B, C = "10.0.0.2", "10.0.0.3", "10.0.0.4"
CROWD = [
    (0, A, 22, 7, "refused"), (1, A, 80, 7, "silent"), (2, C, 80, 1, "refused"), (3, A, 21, 7, "refused"),
    (3.5, B, 80, 1, "ok"),
    # Within 2 s of the last.
    (10.0, A, 25, 1, "silent"), (10.2, A, 25, 2, "silent"), (10.4, A, 80, 3, "refused"),
    (10.6, B, 80, 7, "silent"), (10.8, B, 443, 7, "refused"), (11.0, A, 80, 4, "ok"), (11.9, A, 80, 7, "ok"),
]  # fmt: skip
# Packets, and the columns of the last flow in them.
CASES = [
    (
        Connection().open().client(bytes(7), "AU").server(bytes(9), "AU", at=3.99).packets,
        {"duration": 3, "protocol_type": "tcp", "service": "http", "flag": "S1", "src_bytes": 7}
        | {"dst_bytes": 9, "urgent": 2, "land": 0, "wrong_fragment": 0, "logged_in": 0},
    ),
    (timed([tcp("S", b"", SERVER, SERVER, (139, 139))]), {"land": 1, "flag": "S0"}),
    (timed([tcp("S", b"", SERVER, SERVER, (138, 139))]), {"land": 0}),
    (timed([fragment(17, udp_datagram((1, 2), bytes(5)), 0, True)]), {"wrong_fragment": 1}),
    (
        TELNET.packets,
        {"hot": 2, "num_failed_logins": 2, "logged_in": 1, "num_compromised": 1, "root_shell": 1}
        | {"su_attempted": 1, "num_root": 3, "num_file_creations": 2, "num_shells": 2}
        | {"num_access_files": 1, "is_guest_login": 1, "is_host_login": 0, "num_outbound_cmds": 0},
    ),
    (FTP.packets, {"num_outbound_cmds": 1, "is_host_login": 1, "is_guest_login": 0, "num_root": 1}),
    (
        network(CROWD),
        {
            "count": 5, "serror_rate": 2 / 5, "rerror_rate": 1 / 5, "same_srv_rate": 3 / 5,
            "diff_srv_rate": 2 / 5,
            "srv_count": 4, "srv_serror_rate": 1 / 4, "srv_rerror_rate": 1 / 4, "srv_diff_host_rate": 2 / 4,
            "dst_host_count": 8, "dst_host_same_srv_rate": 4 / 8, "dst_host_diff_srv_rate": 4 / 8,
            "dst_host_same_src_port_rate": 4 / 8, "dst_host_serror_rate": 3 / 8,
            "dst_host_rerror_rate": 3 / 8,
            "dst_host_srv_count": 7, "dst_host_srv_diff_host_rate": 3 / 7,
            "dst_host_srv_serror_rate": 2 / 7, "dst_host_srv_rerror_rate": 2 / 7,
        },
    ),
]  # fmt: skip


@pytest.mark.parametrize("name", [column.name for column in KDD])
def test_every_declared_column_has_its_hand_computed_value(name):
    cases = [(packets, expected[name]) for packets, expected in CASES if name in expected]
    assert any(value for _, value in cases)
    for packets, value in cases:
        assert rows_of(packets)[-1][name] == value


SCRIPTS = {
    "S0": [">S"],
    "S1": [">S <SA", ">S <SA >A"],
    "S2": [">S <SA >A >FA <A"],
    "S3": [">S <SA >A <FA >A"],
    "SF": [">S <SA >A >FA <FA >A", ">S <SA >A <FA >FA <R", ">A <FA >FA"],
    "SH": [">S >F"],
    "REJ": [">S <RA"],
    "RSTO": [">S <SA >A >R", ">S <SA >R", ">S <SA >A <FA >R", ">S <SA >A >R <R"],
    "RSTR": [">S <SA >A <R", ">S <SA >A >FA <R"],
    "RSTOS0": [">S >R"],
    "OTH": [">A <A", "<SA", "<SA <R", "<SA <FA", ">A <R"],
}


@pytest.mark.parametrize("state", STATES)
def test_each_of_the_eleven_states(state):
    assert {row_of(flagged(script))["flag"] for script in SCRIPTS[state]} == {state}


@pytest.mark.parametrize(
    ("script", "errors"),
    [
        (">S", (1, 0)), (">S <SA", (1, 0)), (">S >F", (1, 0)), (">S <RA", (0, 1)), (">S <SA >R", (0, 1)),
        (">S <SA >A", (0, 0)), (">S <SA >A >FA", (0, 0)), (">A <A >FA", (0, 0)), (">A", (0, 0)),
    ],
)  # fmt: skip
def test_a_healthy_open_connection_is_no_error_in_the_windows(script, errors):
    assert picked(row_of(flagged(script)), "serror_rate", "rerror_rate") == errors


@pytest.mark.parametrize(
    ("frame", "protocol", "service"),
    [
        (tcp("S", ports=(40000, 6667)), "tcp", "IRC"),
        (tcp("S", ports=(20, 40000)), "tcp", "ftp_data"),
        (tcp("S", ports=(40000, 999)), "tcp", "private"),
        (tcp("S", ports=(40000, 5000)), "tcp", "other"),
        (udp(ports=(40000, 53)), "udp", "domain_u"),
        (icmp(8), "icmp", "eco_i"),
        (icmp(0), "icmp", "ecr_i"),
        (icmp(3, 3), "icmp", "urp_i"),
        (icmp(3, 1), "icmp", "urh_i"),
        (icmp(128, 0, b"", CLIENT6, SERVER6), "icmp", "eco_i"),
        (ethernet(ip(89, bytes(4), CLIENT)), "other", "other"),
    ],
)
def test_protocol_and_service_names(frame, protocol, service):
    assert picked(row_of(timed([frame])), "protocol_type", "service") == (protocol, service)


@pytest.mark.parametrize(("settings", "length"), [({}, 100), ({"model.long_window": 255}, 255)])
def test_the_long_window_is_a_setting_and_short_counts_stop_at_511(settings, length):
    last = rows_of(timed([tcp("S", ports=(port, 80)) for port in range(600)], gap=0.001), settings)[-1]
    assert picked(last, "dst_host_count", "dst_host_srv_count", "count") == (length, length, 511)
    assert picked(last, "serror_rate", "dst_host_same_src_port_rate") == (1, 1 / length)


def counted(window):
    """The columns of the window's last flow, straight from their definitions."""
    _, host, port, source_port, _ = window[-1]
    to_host, to_service = [f for f in window if f[1] == host], [f for f in window if f[2] == port]

    def share(flows, place, value):
        return sum(flow[place] == value for flow in flows) / len(flows)

    def variety(flows, place):
        distinct = len({flow[place] for flow in flows})
        return distinct / len(flows) if distinct > 1 else 0

    return {
        "count": len(to_host),
        "srv_count": len(to_service),
        "serror_rate": share(to_host, 4, "silent"),
        "srv_serror_rate": share(to_service, 4, "silent"),
        "rerror_rate": share(to_host, 4, "refused"),
        "srv_rerror_rate": share(to_service, 4, "refused"),
        "same_srv_rate": share(to_host, 2, port),
        "diff_srv_rate": variety(to_host, 2),
        "srv_diff_host_rate": variety(to_service, 1),
        "same_src_port_rate": share(to_host, 3, source_port),
    }


FLOW = st.tuples(
    *map(st.sampled_from, ([0.25, 0.5, 1, 2.25], [A, B, C], [21, 22, 80], [1, 2], list(ENDINGS)))
)


@given(st.lists(FLOW, min_size=10, max_size=60), st.integers(1, 12))
def test_both_windows_agree_with_counting_from_scratch(steps, length):
    flows = [(sum(step[0] for step in steps[: place + 1]), *steps[place][1:]) for place in range(len(steps))]
    rows = rows_of(network(flows), {"model.long_window": length})
    for place, (row, flow) in enumerate(zip(rows, flows, strict=True)):
        so_far = flows[: place + 1]
        expected = counted([earlier for earlier in so_far if flow[0] - earlier[0] <= 2])
        expected |= {f"dst_host_{name}": value for name, value in counted(so_far[-length:]).items()}
        for column in TIME_WINDOW + LONG_WINDOW:
            assert row[column.name] == expected[column.name], column.name
