"""`sensor report` and `--report`, and their page in a browser."""

import gzip
import shlex
import shutil
import subprocess
import sys
import tomllib

import pytest

from sensor.cli import main
from sensor.commands.demo import CAPTURE
from tests.browser import chromium
from tests.lab.logs import Log, write_month
from tests.support import need_programs, parse_events, run_sensor, with_action

HOSTILE = "</script><img src=x onerror=alert(1)><!-- \"'& __proto__"
BY_TIER = ["reverse_shell", "guessed_login", "guess_password", "syn_flood", "port_scan"]


@pytest.fixture(scope="module")
def browser():
    need_programs("chromium")
    with chromium() as started:
        yield started


@pytest.fixture
def visit(browser):
    """Opens a page, which must fetch nothing, raise no error and fit the window."""
    page, faults = browser.new_page(), []
    page.set_default_timeout(20_000)
    page.on("pageerror", lambda error: faults.append(error))
    page.on("console", lambda message: faults.append(message.text))
    page.on("request", lambda request: request.is_navigation_request() or faults.append(request.url))

    def opened(path, width=1280):
        page.set_viewport_size({"width": width, "height": 900})
        page.goto(path.as_uri())
        return page

    yield opened
    assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")
    page.close()
    assert not faults


@pytest.fixture(scope="module")
def demo(tmp_path_factory):
    folder = tmp_path_factory.mktemp("the demo")
    shutil.copy(CAPTURE, folder / "a demo.xz")
    options = ("--flows", "--output", "events.json", "--report", "page.html")
    assert run_sensor("--pcap", "a demo.xz", *options, cwd=folder) == (0, "", "")
    return folder


def report(folder, *arguments):
    assert main(["report", *map(str, arguments), "--output", str(folder / "report.html")]) == 0
    return folder / "report.html"


def listed(page):
    return page.locator(".incident b").all_inner_texts()


@pytest.mark.parametrize("width", [1280, 360])
def test_the_demo_is_told_at_the_top(demo, visit, width):
    page = visit(demo / "page.html", width)
    assert page.inner_text("h1") == "5 incidents, up to COMPROMISED"
    assert page.inner_text(".story h3") == "COMPROMISED 172.16.8.66 against 172.16.8.10"
    assert page.locator(".stages li").all_inner_texts() == ["host_sweep", *reversed(BY_TIER)]
    bars = page.locator(".network [class^=tier]").all()
    assert [bar.get_attribute("class") for bar in bars] == [f"tier-{tier}" for tier in range(1, 6)]
    # The flood begins 151 s into a capture of 390 s.
    track, mark = (page.locator(name).first.bounding_box() for name in (".host", ".host .rise"))
    assert (mark["x"] + mark["width"] / 2 - track["x"]) / track["width"] == pytest.approx(151 / 390, abs=0.01)
    page.click(".story a")
    assert listed(page) == ["reverse_shell"]
    assert "Isolate the victim" in page.inner_text(".details .next")


def test_an_alert_is_explained(demo, visit):
    lines = [line for line in (demo / "events.json").read_text().splitlines() if '"action":"alert"' in line]
    alert = with_action(parse_events("\n".join(lines)), "alert")[2]
    page = visit(demo / "page.html")
    page.locator(".incident", has_text="syn_flood").press("Enter")
    assert alert["event"]["reason"] in page.inner_text(".details")
    meters = [float(meter.get_attribute("value")) for meter in page.locator("meter").all()]
    assert meters == [alert["sensor"]["anrad"][part] for part in ("deviation", "weakness", "anomaly")]
    assert page.locator(".features b").all_inner_texts() == alert["sensor"]["features"]
    assert "T1499.001" in page.inner_text(".known")
    assert shlex.split(page.inner_text("pre.inspect")) == [
        "sensor", "inspect", alert["event"]["id"], "--events", "events.json", "--pcap", "a demo.xz",
    ]  # fmt: skip
    page.locator("pre.allow + button").click()
    assert tomllib.loads(page.evaluate("getSelection().toString()"))["allow"][0]["type"] == "syn_flood"
    page.locator(".incident", has_text="syn_flood").click()
    assert not page.locator(".details").count()


def test_incidents_sort_filter_and_zoom(demo, visit):
    page = visit(demo / "page.html")
    assert listed(page) == BY_TIER
    for is_descending in (True, False):
        page.click("[data-sort=srs]")
        scores = [int(text) for text in page.locator(".srs").all_inner_texts()]
        assert scores == sorted(scores, reverse=is_descending)
    page.click("[data-sort=began]")
    page.select_option("[name=tier]", "4")
    assert listed(page) == BY_TIER[:3]
    page.fill("[name=words]", "port 4444")
    assert listed(page) == ["reverse_shell"]
    page.click("button.subject >> nth=0")
    page.select_option("[name=type]", "host_sweep")
    assert listed(page) == ["port_scan"]  # which the sweep grew into
    page.select_option("[name=type]", "")
    page.locator(".network").hover(position={"x": 1, "y": 9})
    page.mouse.down()
    page.locator(".network").hover(
        position={"x": page.locator(".network").bounding_box()["width"] / 2, "y": 9}
    )
    page.mouse.up()
    assert listed(page) == ["syn_flood", "port_scan"]
    page.click("#zoom-out")
    assert listed(page) == BY_TIER


def test_a_config_shows_what_it_would_have_silenced(demo, visit, tmp_path, capsys):
    (tmp_path / "sensor.toml").write_text(
        '[[allow]]\nreason = "our scanner"\nattacker = "172.16.8.66"\ntype = "syn_flood"\n'
        '[[allow]]\nreason = "unused"\nport = 9\n'
    )
    page = visit(report(tmp_path, demo / "events.json", "--config", tmp_path / "sensor.toml"))
    assert "would have silenced 1 of 6 alerts" in capsys.readouterr().err
    assert page.locator("#allow-list td:nth-child(3)").all_inner_texts() == ["1", "0"]
    page.select_option("[name=state]", "silenced")
    assert listed(page) == ["syn_flood"]
    page.click(".incident")
    assert page.inner_text(".match") == 'The entry "our scanner" would have silenced this alert.'


def test_a_quiet_log_says_so_and_shows_its_drops(tmp_path, visit):
    log = Log()
    log.start(0)
    log.stats(60, 750, 250)
    page = visit(report(tmp_path, log.write(tmp_path / "events.json")))
    assert page.inner_text("h1") == "No incidents"
    assert "250 25%" in page.inner_text(".tiles")
    assert page.locator(".drop").count() == 1
    assert page.locator("#incidents").is_hidden()


def test_a_month_opens_with_only_its_worst_drawn(tmp_path, visit):
    page = visit(report(tmp_path, write_month(tmp_path, 2000, stats_seconds=3600)))
    assert page.inner_text("h1").startswith("2,000 incidents")
    assert (page.locator(".incident").count(), page.locator(".track.host").count()) == (50, 12)
    assert page.inner_text("[data-counter=dropped] td + td") == "144,000"
    page.click("#more-incidents")
    assert page.locator(".incident").count() == 250
    page.fill("[name=words]", "10.0.0.1")
    assert set(page.locator("[data-title=against]").all_inner_texts()) == {"10.0.0.1"}
    assert page.locator("button.subject").first.inner_text().split()[0] == "10.0.0.1"


def test_text_stays_text_and_evidence_is_named(tmp_path, visit):
    log = Log(HOSTILE)
    alert = log.incident(0, "alert", "guess_ssh", evidence={"file": f"/a b/{HOSTILE}.pcap"})
    alert["event"]["reason"] = alert["source"]["domain"] = HOSTILE
    alert["sensor"]["attack"]["type"], alert["sensor"]["features"] = HOSTILE, [HOSTILE]
    page = visit(report(tmp_path, log.write(tmp_path / "<img src=x>.json")), 360)
    page.click(".incident")
    assert (page.locator("img").count(), listed(page)) == (0, [HOSTILE])
    assert f"/a b/{HOSTILE}.pcap" in page.locator(".details dd").all_inner_texts()
    assert shlex.split(page.inner_text("pre.inspect"))[-2:] == ["--pcap", f"/a b/{HOSTILE}.pcap"]


def test_rotated_overlapping_and_torn_logs_give_the_whole_story(demo, tmp_path, visit):
    lines = (demo / "events.json").read_bytes().splitlines(keepends=True)
    (tmp_path / "events.json.1.gz").write_bytes(gzip.compress(b"".join(lines[:-3])))
    newer = b"".join(lines[5:]) + lines[1][:50]
    run = run_sensor("report", "-", tmp_path, "--output", tmp_path / "page.html", input=newer)
    assert run == (0, "", "sensor: warning: -: skipped the last line, which is cut short\n")
    page = visit(tmp_path / "page.html")
    assert listed(page) == BY_TIER
    assert page.inner_text("[data-counter=packets] td + td") == "5,679"
    assert "cut short" in page.inner_text(".notes")


def test_an_unreadable_file_fails_but_the_rest_is_reported(demo, tmp_path, capsys):
    (tmp_path / "cef").write_text("CEF:0|sensor|sensor|0.1.0|start|start|0|\n")
    arguments = ["report", "--output", str(tmp_path / "page.html"), str(tmp_path / "cef")]
    assert main(arguments) == 1
    assert "--format json" in capsys.readouterr().err
    assert not (tmp_path / "page.html").exists()
    assert main([*arguments, str(demo / "events.json")]) == 1
    assert "5 incidents" in (tmp_path / "page.html").read_text()


def test_an_unreadable_capture_gives_no_reassuring_page(tmp_path):
    (tmp_path / "bad.pcap").write_text("not a capture at all, however long one looks")
    assert run_sensor("--pcap", "bad.pcap", "--report", "page.html", cwd=tmp_path).status == 1
    assert not (tmp_path / "page.html").exists()


@pytest.mark.parametrize(
    ("call", "message"),
    [
        ("report events.json --output events.json", "both an input and the output"),
        ("report . --output events.json", "both an input and the output"),
        ("report events.json --output missing/page.html", "its folder does not exist"),
        ("--pcap 'a demo.xz' --report 'a demo.xz'", "both an input and the output"),
        ("demo --output new --report ./new", "both the events and the report"),
        ("--interface lo --report page.html", "--report needs --pcap"),
    ],
)
def test_a_wrong_call_overwrites_nothing(demo, monkeypatch, capsys, call, message):
    monkeypatch.chdir(demo)
    before = {path: path.read_bytes() for path in demo.iterdir()}
    assert main(shlex.split(call)) == 2
    assert message in capsys.readouterr().err
    assert {path: path.read_bytes() for path in demo.iterdir()} == before


def test_a_plain_replay_loads_nothing_of_the_report():
    imports = subprocess.run(
        [sys.executable, "-X", "importtime", "-m", "sensor", "demo"], capture_output=True
    )
    assert b"sensor.running" in imports.stderr
    assert b"sensor.reports" not in imports.stderr
