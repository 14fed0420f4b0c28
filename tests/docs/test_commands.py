"""Every command in the manual, typed as it stands there. A new one needs a test that `runs` it."""

import csv
import gzip
import json
import os
import re
import signal
import sys
import sysconfig
from contextlib import suppress
from pathlib import Path

import pyarrow.parquet as pq
import pytest
from PIL import Image

from models.bundle import load_bundle, with_baseline
from tests.docs.checkout import copy_checkout
from tests.docs.manual import COMMANDS, SERVICE_COMMANDS, block_with, blocks, commands_in, typed
from tests.docs.reader import DEMO_ATTACKS, DEMO_PACKETS, PROGRAMS, Reader
from tests.lab.hosts import COMPILING_S, PATIENCE_S, EventFile, wait_until
from tests.support import ROOT, need_programs, parse_events, with_action

# Spans that name a command or an option in a sentence, and cannot be typed as they are.
NAMES = {
    "kill -9", "zcat | grep", "sensor --pcap", "sensor baseline", "sensor clear", "sensor features",
    "sensor inspect", "sensor inspect --output", "sensor score",
}  # fmt: skip
# Too long to run in full, with the reason. A SENSOR_TEST_DATA= before and a value after are left out.
TOO_LONG = {
    "make model": "takes minutes, and overwrites the shipped model",
    "make detection": "fits three models and replays days of traffic",
    "python -m tests.benchmarks.detection --ablation": "fits fifteen models",
    "make bench": "needs Suricata, NFStream and a quiet machine",
    "make bench PARTS=": "the same, for any parts",
    "make bench CAPTURES=": "the same, on any captures",
}
TESTED = set()


def runs(*commands):
    """Gives the test these commands, in order. Each must be in the manual, or `typed` fails."""
    TESTED.update(commands)
    return pytest.mark.parametrize("commands", [commands], ids=[""])


def is_too_long(command):
    return re.sub(r"^SENSOR_TEST_DATA=\S+ |(?<=CAPTURES=).*|(?<=PARTS=).*", "", command) in TOO_LONG


def attacks_in(events):
    return {alert["sensor"]["attack"]["type"] for alert in with_action(events, "alert")}


def counters(output):
    return parse_events(output)[-1]["sensor"]["stats"]


def test_no_command_lacks_a_test():
    assert [each for each in COMMANDS - TESTED - SERVICE_COMMANDS - NAMES if not is_too_long(each)] == []
    assert SERVICE_COMMANDS <= COMMANDS


def test_commands_are_found_in_blocks_and_in_sentences():
    page = (
        "Set `a = 1`, then `A=b make\nnew`.\n```sh\nnovel --flag \\\n  x  # why\n```\n```\nsensor said\n```\n"
    )
    assert commands_in(page) == {"A=b make new", "novel --flag x"}


@pytest.mark.parametrize("name", sorted(name for name in NAMES if name.startswith("sensor")))
def test_named_commands_and_options_exist(reader, name):
    command, dashes, option = name.partition(" --")
    usage = reader.shell(f"{command} --help")
    assert usage.startswith(f"usage: {command} ")
    assert (dashes + option).strip() in usage


@runs("sensor demo --report demo.html", "sensor --pcap capture.pcap --report capture.html")
def test_replays_write_events_and_a_page(reader, commands):
    for command in commands:
        assert attacks_in(parse_events(reader.run(command))) == DEMO_ATTACKS
        assert "guessed_login" in reader.text(command.split()[-1])


@runs(
    "sensor --pcap monday.pcapng tuesday.pcap.zst",
    "sensor --pcap /var/log/captures/ --filter 'not host 10.0.0.9'",
)
def test_several_files_and_a_filtered_folder(reader, commands):
    files, folder = (counters(reader.run(command)) for command in commands)
    assert (files["packets"], folder["filtered"], folder["flows"]) == (6, 2, 2)


@runs("sensor --pcap /archive/ --jobs 4 --output events.json")
def test_jobs(reader, commands):
    reader.run(*commands)
    assert counters(reader.text("events.json"))["packets"] == 2 * DEMO_PACKETS


@runs(
    "sensor --pcap monday.pcap --output events.json",
    "sensor inspect 5eb7312e --events events.json --pcap monday.pcap --output shell.pcap",
)
def test_inspect_saves_a_shell_and_prints_the_sample(reader, commands):
    need_programs("tshark", "tcpdump")
    replay, inspect = commands
    reader.run(replay)
    ids = {
        alert["sensor"]["attack"]["type"]: alert["event"]["id"]
        for alert in with_action(reader.events(), "alert")
    }
    reader.substitutes["5eb7312e"] = ids["reverse_shell"][:8]
    reader.run(inspect)
    assert (
        reader.shell("tcpdump -nr - <shell.pcap")
        == reader.shell("tcpdump -nr - port 4444 <monday.pcap")
        != ""
    )

    reader.substitutes["5eb7312e"] = ids["guess_password"][:8]
    ours, shown = reader.run(inspect), block_with("", "Wireshark filter:")
    any_id = re.compile(r"\b[0-9a-f]{20}\b")  # ids depend on the machine's name
    assert [line for line in any_id.sub("ID", shown).splitlines() if line not in any_id.sub("ID", ours)] == []


@runs(
    "sensor --pcap capture.pcap --output events.json --report capture.html",
    "sensor report events.json --config sensor.toml --output trial.html",
    "sensor --pcap capture.pcap --config sensor.toml",
)
def test_silencing_an_alarm_with_the_offered_entry(reader, commands):
    replay, trial, replay_again = commands
    reader.run(replay)
    assert attacks_in(reader.events()) == DEMO_ATTACKS
    assert "guessed_login" in reader.text("capture.html")
    (reader.folder / "sensor.toml").write_text(
        block_with("", "Wireshark filter:").partition("settings:\n")[2]
    )
    assert "silenced 1 of 6 alerts" in reader.shell(f"{typed(trial)} 2>&1")
    assert "expected; see alert" in reader.text("trial.html")
    assert attacks_in(parse_events(reader.run(replay_again))) == DEMO_ATTACKS - {
        "guess_password",
        "guessed_login",
    }


@runs(
    "sensor features --pcap capture.pcap --output flows.parquet",
    "sensor features --pcap day.pcap --output flows.parquet",
    "sensor features --pcap captures/ --set cic --filter 'not port 22' --output flows.csv.gz",
)
def test_features(reader, commands):
    demo, day, filtered = commands
    reader.run(demo)
    assert 4444 in pq.read_table(reader.folder / "flows.parquet")["dst_port"].to_pylist()
    reader.run(day)
    assert pq.read_table(reader.folder / "flows.parquet").num_rows == 3
    reader.run(filtered)
    with gzip.open(reader.folder / "flows.csv.gz", "rt") as table:
        ports = {row["dst_port"] for row in csv.DictReader(table)}
    assert ports & {"22", "443"} == {"443"}


@runs(
    "sensor train KDDTrain+.txt --output kdd.bundle",
    "sensor evaluate KDDTest+.txt --model kdd.bundle --report kdd.html",
    "sensor score flows.csv --model kdd.bundle --output verdicts.parquet",
    "unzip -p kdd.bundle manifest.json",
)
def test_a_model_from_a_table(reader, commands):
    need_programs("unzip")
    _, evaluation, _, manifest = map(reader.run, commands)
    assert re.search(r"accuracy\s+(0\.9|1\.0)", evaluation)
    assert "<img" in reader.text("kdd.html")
    assert pq.read_table(reader.folder / "verdicts.parquet")["attack_type"].to_pylist() == ["neptune"] * 9
    assert json.loads(manifest)["format"] == 1


@runs(
    "sensor train --pcap captures/ --labels labels.toml --output site.bundle",
    "sensor baseline --pcap quiet-week/ --output site.baseline",
    "sensor --pcap captures/ --model site.bundle --baseline site.baseline",
)
def test_a_model_from_captures(reader, commands):
    events = parse_events([reader.run(command) for command in commands][-1])
    site = with_baseline(*(load_bundle(reader.folder / name) for name in ("site.bundle", "site.baseline")))
    assert site.version in events[0]["message"]
    assert "guess_ssh" in attacks_in(events)


@runs("sensor explain neptune", "sensor explain TYPE", "sensor explain")
def test_explain(reader, commands):
    neptune, scan, listing = map(reader.run, commands)
    assert re.search(r"tier\s+HIGH_RISK", neptune)
    assert ">= 12" in scan
    assert "guess_ssh" in listing


@runs("sensor reproduce rf-nra --data DIR --report rf-nra.html")
def test_reproduce(reader, commands):
    assert re.search(r"accuracy\s+0\.7332\s+(0\.9|1\.0)", reader.run(*commands))
    assert "<img" in reader.text("rf-nra.html")


@runs(
    "sudo .venv/bin/sensor --interface eth0 --output events.json",
    "sensor --config FILE",
    "sensor check --config FILE",
)
def test_live(reader, lab, commands):
    *watchers, check = commands
    server, client = lab.pair()
    reader.substitutes["sudo .venv/bin"] = PROGRAMS  # a test host is root already
    (reader.folder / "sensor.toml").write_text('[output]\ntargets = ["events.json"]\n')
    assert reader.start(server, check, "check").wait(COMPILING_S) == 0
    assert "ok      interfaces: eth0" in reader.text("check.out")

    def watch(command):
        process, events = (
            reader.start(server, command, "live", "exec "),
            EventFile(reader.folder / "events.json"),
        )
        wait_until(events, lambda: reader.text("live.err"), COMPILING_S)
        client.scan(server)
        wait_until(lambda: "port_scan" in attacks_in(events()), "the alert")
        process.send_signal(signal.SIGINT)
        assert process.wait(PATIENCE_S) == 0
        events.path.unlink()

    for command in watchers:
        watch(command)


@runs("tcpdump -U -w - | sensor --pcap -", "tcpdump -U -w - | sensor features --pcap - --set kdd --output -")
def test_pipes_from_tcpdump(reader, lab, commands):
    need_programs("tcpdump")
    server, client = lab.pair()

    def piped(command):
        shell = reader.start(server, command, "pipe")
        wait_until(lambda: "listening on eth0" in reader.text("pipe.err"), lambda: reader.text("pipe.err"))
        tcpdump = int(Path(f"/proc/{shell.pid}/task/{shell.pid}/children").read_text().split()[0])
        try:
            client.scan(server)
            written = Path(f"/proc/{tcpdump}/io")
            wait_until(
                lambda: int(re.search(r"wchar: (\d+)", written.read_text())[1]) > 30_000, "400 packets"
            )
        finally:
            os.kill(tcpdump, signal.SIGTERM)
        assert shell.wait(COMPILING_S) == 0, reader.text("pipe.err")
        return reader.text("pipe.out")

    events, table = map(piped, commands)
    assert "port_scan" in attacks_in(parse_events(events))
    assert sum(row["flag"] == "REJ" for row in csv.DictReader(table.splitlines())) > 100


SCHEDULER = "dask scheduler --host 127.0.0.1 --dashboard-address 127.0.0.1:0 --no-dashboard &"
WORKER = (
    "dask worker 127.0.0.1:8786 --host 127.0.0.1 --dashboard-address 127.0.0.1:0 --nworkers 2 --nthreads 1 &"
)


def on_a_cluster(reader, lab, commands):
    """Starts the first two commands, on a loopback of their own, and gives the output of the others."""
    host, outputs = lab.host(), []
    reader.environment["TMPDIR"] = str(lab.folder)
    for name, command in zip(("scheduler", "worker"), commands[:2], strict=True):
        daemon = reader.start(host, command, name, "exec setsid ")

        def end(group=daemon.pid):
            with suppress(ProcessLookupError):
                os.killpg(group, signal.SIGKILL)

        lab.cleanup.callback(end)
    wait_until(
        lambda: reader.text("worker.err").count("Registered to") == 2, lambda: reader.text("worker.err")
    )
    for command in commands[2:]:
        assert reader.start(host, command, "client").wait(COMPILING_S) == 0, reader.text("client.err")
        outputs.append(reader.text("client.out"))
    return outputs


@runs(SCHEDULER, WORKER, "sensor --pcap /archive/ --cluster 127.0.0.1:8786")
def test_a_cluster_on_one_machine(reader, lab, commands):
    assert counters(*on_a_cluster(reader, lab, commands))["packets"] == 2 * DEMO_PACKETS


@runs(
    SCHEDULER,
    WORKER,
    "sensor features --pcap /archive/ --output flows.parquet --cluster tls://head:8786",
    "sensor reproduce rf-nra --data tables/ --cluster tls://head:8786",
)
def test_a_cluster_with_tls(reader, lab, commands):
    need_programs("openssl")
    reader.shell(
        "openssl req -x509 -newkey rsa:2048 -nodes -days 2 -subj /CN=dask -keyout key.pem -out ca.pem;"
        "cat ca.pem key.pem >member.pem"
    )
    (reader.folder / "dask.yaml").write_text(
        block_with("yaml", "tls:").replace("/etc/dask", str(reader.folder))
    )
    reader.environment["DASK_CONFIG"] = str(reader.folder / "dask.yaml")
    _, figures = on_a_cluster(reader, lab, commands)
    assert pq.read_table(reader.folder / "flows.parquet")["dst_port"].to_pylist().count(4444) == 2
    assert re.search(r"accuracy\s+0\.7332\s+(0\.9|1\.0)", figures)


@pytest.fixture
def developer(tmp_path):
    """A reader in a fresh checkout, whose .venv has this environment's programs."""
    need_programs("make")
    made = Reader(copy_checkout(tmp_path / "checkout"))
    made.shell("mkdir -p .venv/bin; touch .venv/installed")
    for program in ("sensor", "pytest"):
        (made.folder / ".venv/bin" / program).symlink_to(PROGRAMS / program)
    return made


@runs("make demo")
def test_the_readme_shows_lines_of_the_demo(developer, commands):
    """At a terminal. What sets .venv up is not repeated here, since .ci/run has just run it."""
    need_programs("script")
    lines = developer.shell(f"NO_COLOR=1 script -qec '{typed(*commands)} 2>progress' /dev/null").splitlines()
    (sample,) = blocks("", "README.md")
    assert [line for line in lines if line in sample.splitlines()] == sample.splitlines()


@runs("make test", ".ci/run")
def test_the_suite_starts(developer, commands):
    """Both would run this test again. So the first gets one test, and the second is only parsed."""
    developer.environment["PYTEST_ADDOPTS"] = "tests/docs/test_pages.py::test_the_readme_lists_every_page"
    assert "1 passed" in developer.run(commands[0])
    developer.shell(f"test -x {typed(commands[1])}; bash -n {commands[1]}")


@runs(". .venv/bin/activate", "pip install .", "pip install '.[dask]'")
def test_pip_installs(tmp_path, commands):
    """The dependencies are borrowed. tests/test_install.py installs those."""
    user = Reader(copy_checkout(tmp_path / "checkout"))
    del user.environment["PYTHONPATH"]
    user.shell(f"{sys.executable} -m venv .venv")
    (packages,) = user.folder.glob(".venv/lib/*/site-packages")
    (packages / "borrowed.pth").write_text(sysconfig.get_path("purelib"))
    output = user.shell("; ".join([*map(typed, commands), "command -v sensor", "sensor explain neptune"]))
    assert f"{user.folder}/.venv/bin/sensor\n" in output
    assert "HIGH_RISK" in output
    assert "does not provide the extra" not in output


@runs("python -m tests.browser docs/report.png", "python -m tests.feature_reference")
def test_the_manuals_own_generators(developer, commands):
    need_programs("chromium")
    picture, page = developer.folder / "docs/report.png", developer.folder / "docs/features.md"
    picture.unlink()
    whole = page.read_text()
    page.write_text(whole.partition("## KDD columns")[0])
    developer.run(commands[1])
    assert page.read_text() == whole
    # From the real checkout, whose kernels are compiled.
    developer.substitutes["docs/report.png"] = picture
    developer.folder = ROOT
    developer.run(commands[0])
    assert Image.open(picture).width == Image.open(ROOT / "docs/report.png").width


@pytest.mark.parametrize("command", sorted(filter(is_too_long, COMMANDS)))
def test_long_commands_get_as_far_as_their_arguments(command):
    need_programs("make")
    user = Reader(ROOT)
    recipe = user.shell(command.replace("make ", "make -n ")) if "make " in command else command
    module, arguments = re.findall(r"python -m (tests\S+)(.*)", recipe)[-1]
    if module == "tests.lab.default_model":  # takes no arguments, so it would ignore --help and start
        user.shell(f"python -c 'from {module} import main'")
    else:
        assert user.shell(f"python -m {module} {arguments} --help").startswith("usage:")
