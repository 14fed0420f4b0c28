import copy
import json
import re
from functools import cache

from hypothesis import example, given
from hypothesis import strategies as st

from sensor.events.envelope import FlowLines
from sensor.events.size import fitted
from sensor.sinks.formats import RENDERERS, as_cef, as_json, as_text
from sensor.sinks.routes import Route
from sensor.sinks.syslog import rfc5424
from tests.lab.frames import dhcp_request, sifted
from tests.support import ROOT, checked, replay, run_sensor, with_action


@cache
def demo_events():
    return replay(ROOT / "sensor/demo.pcap.xz", settings={"name": "n" * 64})


def an_alert():
    return copy.deepcopy(with_action(demo_events(), "alert")[-1])


def parsed_cef(line):
    """By the format's rules: seven fields between bare pipes, then a key before each bare equals sign."""
    header = re.match(r"((?:\\.|[^|\\])*\|){7}", line)[0]
    parts = re.split(r"(?:^| )(\w+)=", line[len(header) :])[1:]
    assert all(re.fullmatch(r"(\\[\\=]|[^\\=])*", value) for value in parts[1::2])
    return header, [
        (key, re.sub(r"\\(.)", r"\1", value)) for key, value in zip(parts[::2], parts[1::2], strict=True)
    ]


def test_cef_by_hand():
    event = {
        "@timestamp": "1970-01-01T00:00:01.500000Z",
        "message": "a=b|c\\d",
        "event": {"action": "alert", "id": "e1"},
        "observer": {"name": "gw", "product": "sensor", "version": "1|2"},
        "source": {"ip": "10.0.0.1", "mac": "02-00-00-00-00-0A"},
        "destination": {"ip": "fd00::1"},
        "sensor": {"tier": "CRITICAL", "attack": {"type": "guess_ssh"}},
    }
    assert as_cef(event).decode() == (
        r"CEF:0|sensor|sensor|1\|2|alert:guess_ssh|alert: guess_ssh|8|rt=1500 externalId=e1 "
        r"dvchost=gw act=alert src=10.0.0.1 smac=02:00:00:00:00:0A c6a3=fd00::1 c6a3Label=destination "
        r"cs1=CRITICAL cs1Label=tier msg=a\=b|c\\d"
    )


@given(st.binary(min_size=1, max_size=255).filter(lambda name: name[:63].strip(b"\0")))
@example(b'x"}\n{"forged": 1}\r\n<2>1 - ')
@example(b"x|10|src=10.6.6.6 act=\\ y\\")
@example("\x1b[2J\x9b\u2028\u202e".encode())
def test_no_name_from_the_wire_forges_or_breaks_an_event(name):
    sieve, _ = sifted(dhcp_request("02:00:00:00:00:0a", "10.0.0.7", name))
    shown, event = sieve.neighbours.device("10.0.0.7").name, an_alert()
    event["source"]["domain"] = "plain"
    clean_header, clean_pairs = parsed_cef(as_cef(event).decode())
    event["source"]["domain"] = event["message"] = shown
    for render in RENDERERS.values():
        assert re.fullmatch(rb"[ -~]+", rfc5424([checked(event)], Route(render))[0])
    assert json.loads(RENDERERS["json"](event)) == event
    header, pairs = parsed_cef(as_cef(event).decode())
    assert (header, [key for key, _ in pairs]) == (clean_header, [key for key, _ in clean_pairs])
    assert dict(pairs)["shost"] == shown


@given(st.text())
def test_no_message_reaches_a_terminal_or_a_line_raw(message):
    event = an_alert() | {"message": message}
    assert as_text(event).decode().isprintable()
    assert as_cef(event).decode().isprintable()


def test_the_largest_events_fit_two_kilobytes_with_their_header():
    addresses = [f"2001:db8:aaaa:bbbb:cccc:dddd:eeee:{number:x}" for number in range(0x1000, 0x1036)]
    alert, escalation = an_alert(), copy.deepcopy(with_action(demo_events(), "escalation")[0])
    for role in ("source", "destination"):
        alert[role] = {"ip": addresses[0], "mac": "02-00-00-00-00-0A", "domain": r"\xff" * 63}
    alert["message"] = "syn_flood: " + (reason := ", ".join(addresses[:9]))
    alert["event"]["reason"], alert["related"]["ip"] = reason, addresses[:9]
    escalation["related"]["ip"] = addresses
    for event in fitted([alert, escalation]):
        for render in RENDERERS.values():
            assert len(rfc5424([checked(event)], Route(render))[0]) <= 2048
    assert alert["event"]["reason"] == reason
    assert {"tier", "anrad", "confidence", "incident"} <= set(alert["sensor"])


def test_ordinary_alerts_lose_nothing():
    for alert in with_action(replay(ROOT / "sensor/demo.pcap.xz", settings={"name": "gateway"}), "alert"):
        assert {"features", "example"} <= set(alert["sensor"])


def test_ready_lines_of_flows_get_the_syslog_header_that_each_event_would():
    lines = [line for line in run_sensor("demo", "--flows").stdout.splitlines() if '"action":"flow"' in line]
    expected = [
        f"<30>1 {event['@timestamp']} {event['observer']['name']} sensor - flow - {line}".encode()
        for line, event in zip(lines, map(json.loads, lines), strict=True)
    ]
    flows = FlowLines("\n".join([*lines, ""]).encode(), len(lines))
    assert len(lines) > 100
    assert rfc5424([flows], Route(as_json)) == expected
