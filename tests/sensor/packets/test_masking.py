"""No credential reaches the account, wherever it was typed."""

import base64

import pytest

from sensor.packets.account import fact_lines
from sensor.packets.dissection import dissect
from sensor.packets.facts import READERS, Facts
from sensor.packets.paths import masked_url
from tests import packets as p
from tests.lab import real_servers
from tests.support import need_programs, run_sensor, with_action

USER, SECRET = "gwendolyn", "tulip77"


def assert_masked(text):
    encoded = (base64.b64encode(f"{USER}:{SECRET}".encode()).decode()[:12], SECRET.encode().hex(":"))
    for word in (USER, SECRET, SECRET.encode().hex(), *encoded):
        assert word.lower() not in text.lower()


@pytest.mark.parametrize(
    ("url", "shown"),
    [
        ("/admin/index.php", "/admin/index.php"),
        ("/search?user=a&pw=b%26c", "/search?user=***&pw=***"),
        ("/search?tulip77", "/search?***"),
        ("/search?dHVsaXA3Nw==", "/search?***"),
        ("/search?id=1'+or+1=1--", "/search?id=*** (with SQL in it)"),
        ("http://a:tul@ip@host/x", "***//***/***"),
        ("/in;pw=tul@ip", "/***"),
        ("/in;jsessionid=7", "/***"),
        ("/in%3Fpw%3Dtulip", "/***"),
        ("/login/admin/root", "/login/***"),
        ("/reset/tulip", "/reset/***"),
        ("/tulip-admin.PDF", "/***.PDF"),
        ("/wp-admin/../../etc/passwd", "/wp-admin/../../etc/passwd"),
        ("/reset/0123456789abcdef01234567/form", "/reset/***/***"),
    ],
)
def test_a_url_keeps_well_known_words_and_names_only(url, shown):
    assert masked_url(url) == shown


def test_credentials_in_odd_places_stay_out():
    need_programs("tshark")
    ftp = p.Connection(21).open()
    ftp.talk("<220 hi\r\n", f">user {USER}\r\n", f"<331 Password for {USER}\r\n", f">{SECRET}\r\n")
    ftp.talk(f"<500 {SECRET} not understood\r\n", f">SITE PSWD {SECRET}\r\n", f">RETR {SECRET}.txt\r\n")
    web = p.Connection(80).open()
    web.talk(
        f">GET http://{USER}:{SECRET}@site/{SECRET} HTTP/1.1\r\nHost: {USER}:{SECRET}@site\r\n"
        f"X-Key: {SECRET}\r\n"
        f"Referer: /?pw={SECRET}\r\nProxy-Authorization: Bearer {SECRET}\r\n\r\n",
        f"<HTTP/1.1 302 {SECRET}\r\nLocation: /?pw={SECRET}\r\nContent-Length: 0\r\n\r\n",
    )
    mail = p.Connection(110).open().talk("<+OK\r\n", f">USER {USER}\r\n", f">PASS {SECRET}\r\n")
    shell = p.Connection(4444).open().talk(f">echo {SECRET} | su\n")
    name = b"\x07" + SECRET.encode() + b"\x04data\x04test\x00"
    query = p.udp(bytes.fromhex("0001 0100 0001 0000 0000 0000") + name + b"\0\x10\0\x01", ports=(999, 53))
    facts = Facts()
    capture = ftp.packets + web.packets + mail.packets + shell.packets + [(9, query)]
    dissect(p.pcap(capture), READERS, facts.take)
    assert_masked(text := "\n".join(fact_lines(facts)))
    for shown in ("USER ***", "SITE ***", "RETR ***.txt", "GET ***//***/***", "302", "TXT ***.data.test"):
        assert shown in text


def test_real_ftp_telnet_and_http_logins_are_described_without_their_credentials(tmp_path, monkeypatch):
    need_programs("tshark")
    login, form = f"-u {USER}:{SECRET}", f"name={USER}&pw={SECRET}"
    web = f"{login} -b '{form}' -X GET -d '{form}'"
    typed = f"sleep 2; echo {USER}; sleep 2; echo {SECRET}; sleep 5"
    scripts = {
        "PASS ***": f"for n in $(seq 16); do curl -s {login} ftp://$S/ & sleep 0.3; done; wait",
        "a prompt for a password": f"for n in $(seq 14); do ({typed}) | telnet $S & sleep 0.3; done; wait",
        "Authorization: ***": f"for n in $(seq 150); do curl -s {web} $S/admin/$n.php'?{form}'; done",
    }
    monkeypatch.setattr(real_servers, "CLIENTS", {shown: (script, None) for shown, script in scripts.items()})
    (capture, addresses), events = real_servers.record(tmp_path), tmp_path / "events.json"
    replayed = run_sensor("--pcap", capture)
    events.write_text(replayed.stdout)
    alerts = {alert["source"]["ip"]: alert for alert in with_action(replayed.events, "alert")}
    for shown, address in addresses.items():
        name, saved = alerts[address]["event"]["id"], tmp_path / "saved.pcap"
        run = run_sensor("inspect", name, "--events", events, "--pcap", capture, "--output", saved)
        assert (run.status, SECRET.encode() in saved.read_bytes()) == (0, True)
        assert shown in run.stdout
        assert_masked(run.stdout + run.stderr)
