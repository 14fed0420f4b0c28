import pytest

from tests.packets import pcap, row_of
from tests.sessions import PASSWORD, SESSIONS, content, outcome, request, session
from tests.support import flow_rows, run_sensor


@pytest.mark.parametrize("name", SESSIONS)
def test_sessions_on_any_port(name):
    lines, expected = SESSIONS[name]
    assert outcome(session(lines)) == ("read", expected)


@pytest.mark.parametrize("length", [511, 512, 513, 1024])
def test_a_long_header_does_not_end_the_headers(length):
    headers = ("User-Agent: Mozilla/5.0", "Cookie: ".ljust(length, "x"), "Accept-Language: en")
    row = row_of(session([request("GET /", *headers)]))
    assert (row["http_false_browser"], row["http_unfinished"]) == (0, 0)


@pytest.mark.parametrize(
    "command", [["--flows"], ["--flows", "--format", "cef"], ["features", "--output", "-"]]
)
def test_passwords_reach_no_output(command):
    sessions = [session(lines, port) for port, (lines, _) in enumerate(SESSIONS.values(), 1)]
    capture = pcap(sorted(packet for packets in sessions for packet in packets))
    run = run_sensor(*command, "--pcap", "-", input=capture[:-1])
    assert PASSWORD.encode() in capture
    assert len(run.stdout.splitlines()) > len(SESSIONS)
    assert PASSWORD not in run.stdout + run.stderr


SHELL = {"logged_in": 1, "num_shells": 1}
# From reading each session's text. Both telnet sessions run /sbin/ping, and their capture cut some frames.
REAL = {
    "benign/ntop_telnet.pcap": (23, "cut", SHELL | {"hot": 1}),
    "benign/tklab-tud_reference_telnet.pcap": (23, "cut", SHELL | {"hot": 1}),
    "benign/markofu_ftp.pcap": (21, "read", {"logged_in": 1}),
    # User ftp; a STOR and two MKD; two answers of 550.
    "benign/cisco_ftp.pcap": (
        21, "read", {"logged_in": 1, "is_guest_login": 1, "num_file_creations": 3, "num_compromised": 2},
    ),
    "benign/cisco_imap.pcap": (143, "read", {"logged_in": 1}),
    "benign/ntop_pop3_stls.pcap": (110, "encrypted", {}),
    "benign/ntop_smtp-starttls.pcap": (25, "encrypted", {}),
    "reference/zeek/http_connect-with-smtp.pcap": (8240, "read", {"logged_in": 1}),
    "attacks/guess_ftp/zeek_bruteforce.pcap": (21, "read", {"num_failed_logins": 1}),
    "attacks/reverse_shell/Dani780-C_samba-traffic-while-attack.pcap": (
        4444, "read", SHELL | {"root_shell": 1, "num_root": 1},
    ),
    "attacks/reverse_shell/Dani780-C_dvwa_command_injection_reverse_shell.pcapng": (4444, "read", SHELL),
    # The listener's first 244 bytes are not in the capture.
    "attacks/reverse_shell/chrissanders_aurora.pcap": (4321, "cut", SHELL),
}  # fmt: skip


@pytest.mark.parametrize("name", REAL)
def test_real_sessions(data, name):
    port, *expected = REAL[name]
    rows = [row for row in flow_rows(data / "captures" / name) if row["dst_port"] == port]
    assert rows
    assert [[row["payload"], content(row)] for row in rows] == [expected] * len(rows)
