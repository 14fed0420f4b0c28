"""Measure detection with default settings. No public capture is scored by a model that saw its source."""

import argparse
import datetime
import os
import statistics
import subprocess
import sys
import tempfile
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from joblib import Parallel, delayed
from msgspec.structs import replace

from features.columns.cic import CIC
from features.columns.kdd import KDD
from models.bundle import save_bundle
from models.ontology import ontology
from models.tiers import Tier
from sensor.training.recipe import FOREST_COLUMNS
from tests.lab import default_model
from tests.lab.campaigns import campaign
from tests.lab.public import public_captures
from tests.lab.real_servers import CLIENTS, record
from tests.lab.scenes import office_day
from tests.support import replay, run_sensor, with_action

# The generator, the columns and the recipe were adjusted while looking at these owners' captures.
DEVELOPMENT = ("ntop", "Montimage", "zeek", "initconf", "StopDDoS", "elcabezzonn", "ggyggy666", "Sithari")
_FOLDS, _BUILT_DAYS = 3, 50
_NO_RULES = {"rules": (), "prerequisites": ()}


def owner(capture):
    # markofu's copies are of chrissanders's captures.
    return capture.repository.split("/")[0].replace("markofu", "chrissanders")


def folds(captures):
    """Whole owners, dealt so that the folds are about equal."""
    dealt = [set() for _ in range(_FOLDS)]
    sizes = Counter(map(owner, captures))
    for name, _ in sizes.most_common():
        min(dealt, key=lambda fold: sum(sizes[member] for member in fold)).add(name)
    return dealt


def events_of(path, *options):
    return run_sensor("--pcap", path, *options).events


def alerts_by_capture(paths, bundle, folder):
    save_bundle(bundle, model := folder / "fold.bundle")
    with ThreadPoolExecutor(os.cpu_count()) as threads:
        return list(threads.map(lambda path: with_action(events_of(path, "--model", model), "alert"), paths))


def tier(event):
    return Tier[event["sensor"]["tier"]]


def naming_the_right_host(capture, alerts):
    """The attacker as the source; for a flood, the victim as the destination."""
    is_flood = ontology().label(capture.family).keyed_by == "victim"
    role, hosts = ("destination", capture.victims) if is_flood else ("source", capture.attackers)
    return [alert for alert in alerts if alert.get(role, {}).get("ip") in hosts]


def summarise(title, outcomes):
    attacks = {c: alerts for c, alerts in outcomes.items() if c.group == "attacks" and not c.is_weak}
    benign = [alerts for capture, alerts in outcomes.items() if capture.group == "benign"]
    right = {capture: naming_the_right_host(capture, alerts) for capture, alerts in attacks.items()}
    at_tier = sum(
        any(tier(a) == ontology().label(c.family).tier for a in alerts) for c, alerts in right.items()
    )
    counts = [len(alerts) for alerts in attacks.values()]
    print(
        f"{title:<26} found {sum(map(bool, right.values()))}/{len(attacks)}, right tier {at_tier}; "
        f"benign {sum(map(bool, benign))}/{len(benign)}, "
        f"HIGH_RISK or above {sum(any(tier(a) >= Tier.HIGH_RISK for a in alerts) for alerts in benign)}; "
        f"alerts per attack: median {statistics.median(counts):g}, most {max(counts)}",
        flush=True,
    )
    return right


def variants(samples, with_ablation):
    whole = default_model.fit(samples)
    if with_ablation:
        kdd, cic = ([column.name for column in columns] for columns in (KDD, CIC))
        for title, columns in (
            ("KDD", kdd),
            ("+ CIC", kdd + [name for name in cic if name in FOREST_COLUMNS]),
        ):
            yield title, replace(default_model.fit(samples, columns=columns), anrad=None, **_NO_RULES)
        yield "+ behaviour", replace(whole, anrad=None, **_NO_RULES)
        yield "+ ANRAD", replace(whole, **_NO_RULES)
    yield "+ rules: the default", whole


def check_generator(recording, bundle, folder):
    """A model that had only learned the generator's quirks would fail on real servers."""
    [alerts], right = alerts_by_capture([recording.path], bundle, folder), 0
    for name, (_, expected) in CLIENTS.items():
        raised = [
            a["sensor"]["attack"]["type"] for a in alerts if recording.addresses[name] in a["related"]["ip"]
        ]
        right += expected in raised if expected else not raised
    print(f"real clients judged rightly by a model fitted without their recording: {right}/{len(CLIENTS)}")


def measure_public_captures(data, with_ablation, folder):
    captures = public_captures(data, "benign", "attacks")
    generated, samples = default_model.generated_samples(), default_model.public_samples(captures)
    recording, outcomes = record(folder), {}
    check_generator(recording, default_model.fit(generated + samples), folder)
    own = generated + default_model.recorded_samples(recording)
    for fold in folds(captures):
        others = [
            sample for capture, sample in zip(captures, samples, strict=True) if owner(capture) not in fold
        ]
        held_out = [capture for capture in captures if owner(capture) in fold]
        for title, bundle in variants(own + others, with_ablation):
            alerts = alerts_by_capture([capture.path for capture in held_out], bundle, folder)
            outcomes.setdefault(title, {}).update(zip(held_out, alerts, strict=True))
    for title, default in outcomes.items():
        right = summarise(title, default)
    summarise(
        "  development sources", {c: alerts for c, alerts in default.items() if owner(c) in DEVELOPMENT}
    )
    summarise("  other sources", {c: alerts for c, alerts in default.items() if owner(c) not in DEVELOPMENT})
    found, totals = Counter(c.family for c in right if right[c]), Counter(c.family for c in right)
    print(", ".join(f"{family} {found[family]}/{total}" for family, total in sorted(totals.items())))
    print("missed:", *(capture.path.name for capture in right if not right[capture]))
    for capture, alerts in default.items():
        if capture.group == "benign" and alerts:
            print(f"false alarm: {capture.path.name}: {alerts[0]['message']}")


def describe_day(title, path, *options):
    events = events_of(path, *options)
    alerts = with_action(events, "alert")
    print(f"\n{title}: {len(alerts)} alerts, {len(with_action(events, 'escalation'))} escalations")
    for alert in alerts:
        hours = (seconds(alert) - seconds(events[0])) / 3600
        print(f"  {hours:5.1f} h {tier(alert).name:<13} {alert['message']}")


def describe_with_own_baseline(path):
    """As the daemon would see the day, once it had learned from the first six hours."""
    early, baseline = path.with_name("early.pcap"), path.with_name("site.baseline")
    until = seconds(events_of(path)[0]) + 6 * 3600
    subprocess.run(["editcap", "-B", f"{until:.0f}", path, early], check=True)
    assert run_sensor("baseline", "--pcap", early, "--output", baseline).status == 0
    describe_day("  the same with a baseline of its own", path, "--baseline", baseline)


def _alerts_of_built_day(path):
    alerts = with_action(events_of(office_day(path, path.stem)), "alert")
    path.unlink()
    return alerts


def describe_built_days(folder):
    """One day says little about rare mistakes."""
    paths = [folder / f"built day {number}.pcap" for number in range(_BUILT_DAYS)]
    days = Parallel(-1)(map(delayed(_alerts_of_built_day), paths))
    serious = sum(any(tier(alert) >= Tier.HIGH_RISK for alert in alerts) for alerts in days)
    print(
        f"\n{len(days)} more built days: {sum(map(len, days))} alerts on {sum(map(bool, days))} days, "
        f"at most {max(map(len, days))} a day; {serious} days with HIGH_RISK or above"
    )
    for alert in (alert for alerts in days for alert in alerts):
        print(f"  {tier(alert).name:<13} {alert['network'].get('transport', '')} {alert['message']}")


def seconds(event):
    return datetime.datetime.fromisoformat(event["@timestamp"]).timestamp()


def warning_time(path, number):
    """How long before its root shell a campaign's victim escalates; None if it does not."""
    staged = campaign(path, number)
    escalations = [
        e for e in with_action(replay(path), "escalation") if e["sensor"]["subject"] == staged.victim
    ]
    return staged.last_stage - seconds(escalations[0]) if escalations else None


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--part", choices=("captures", "days"), help="default: both")
    parser.add_argument("--ablation", action="store_true", help="also fit models with less to go on")
    arguments, data = parser.parse_args(), Path(os.environ["SENSOR_TEST_DATA"])
    if arguments.part != "days":
        with tempfile.TemporaryDirectory() as folder:
            measure_public_captures(data, arguments.ablation, Path(folder))
    if arguments.part == "captures":
        return
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "day.pcap")
        for log in sorted((data / "timelines").glob("*.xz")):
            subprocess.run(
                [sys.executable, data.parent / "tools/connlog_to_pcap.py", log, path],
                check=True,
                capture_output=True,
            )
            describe_day(log.name.partition(".")[0], path)
            if "normal" in log.name:
                describe_with_own_baseline(path)
        describe_day("a built day of 50 hosts", office_day(path))
        describe_with_own_baseline(path)
        describe_built_days(Path(folder))
        print("\nseconds of warning in ten campaigns:", *(warning_time(path, number) for number in range(10)))


if __name__ == "__main__":
    main()
