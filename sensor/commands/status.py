"""`sensor status`."""

import datetime
import json
from argparse import ArgumentParser, Namespace
from collections.abc import Iterator
from typing import Any

from sensor.commands.options import add_daemon_options, daemon_config
from sensor.log import printable
from sensor.wording import totals

_EVIDENCE = {
    "evidence_files": "files", "evidence_packets": "packets", "lost_evidence_packets": "packets lost",
    "removed_evidence_files": "files removed", "evidence_failures": "failures",
    "unrecorded_alerts": "alerts not recorded",
}  # fmt: skip
_BASELINES = {
    "shipped": "the model's own",
    "file": "from the file in the settings",
    "learning": "the model's own, while the site's is learned: {periods} of {periods_needed} periods",
    "site": "the site's, learned from {periods} periods",
}


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("host", nargs="?", metavar="HOST", help="show this address's incidents and history")
    parser.add_argument("--json", action="store_true", help="print everything as one JSON object")
    add_daemon_options(parser)


def _standing(host: dict[str, Any]) -> str:
    return " ".join(
        filter(None, (f"{host['tier']:<13} {host['trend']:<10}", host["host"], host["mac"], host["name"]))
    )


def _sensor_lines(status: dict[str, Any]) -> Iterator[str]:
    stats, rates = status["stats"], status["rates"]
    yield f"sensor {status['version']}, up {datetime.timedelta(seconds=status['uptime_seconds'])}"
    yield f"Watching  {status['watching']}" + "".join(
        f"; {name} is down or missing" for name in status["absent"]
    )
    pace = f"{rates['packets']:,.0f} packets/s, {rates['flows']:,.1f} flows/s"
    yield f"Traffic   {pace}, {stats['open_flows']:,} open flows"
    yield f"Totals    {totals(stats)}"
    if evidence := [f"{stats[name]:,} {what}" for name, what in _EVIDENCE.items() if stats.get(name)]:
        yield f"Evidence  {', '.join(evidence)}"
    yield f"Model     {status['model']}"
    yield "Baseline  " + _BASELINES[status["baseline"]["source"]].format(**status["baseline"])
    for sink in status["sinks"]:
        amounts = {
            "events queued": sink["queued"],
            "bytes spooled": sink["spooled_bytes"],
            "lost": sink["lost"],
        }
        details = "".join(f", {count:,} {what}" for what, count in amounts.items() if count)
        yield f"Sink      {sink['target']}: {sink['problem'] or 'ok'}{details}"
    for entry in status["allow"]:
        until = f" (through {entry['expires']})" if entry["expires"] else ""
        yield f"Allowed   {entry['hits']:,} hits: {entry['reason']}{until}"
    yield (
        f"Network   {status['network_tier']}; open incidents: {status['open_incidents']:,}, "
        f"hosts at risk: {status['hosts_at_risk']:,}"
    )
    yield from (f"  {_standing(host)}" for host in status["hosts"])


def _host_lines(host: dict[str, Any]) -> Iterator[str]:
    yield _standing(host)
    yield "Open incidents:" if host["incidents"] else "No open incidents."
    for each in host["incidents"]:
        between = " against ".join(", ".join(each[role]) or "many hosts" for role in ("attackers", "victims"))
        what = f"{each['attack']} by {between}, {each['flows']:,} flows"
        yield f"  {each['since'][:19]}Z {each['tier']:<13} {what} ({each['id']})"
    yield "History:" if host["history"] else "No history."
    yield from (
        f"  {step['time'][:19]}Z {step['tier']:<13} after {step['attack']}" for step in host["history"]
    )


def run(arguments: Namespace) -> int:
    from sensor.service.control import ask

    status = ask(daemon_config(arguments), arguments.state, "status", arguments.host)
    if arguments.json:
        print(json.dumps(status))
    else:
        print(*map(printable, (_host_lines if arguments.host else _sensor_lines)(status)), sep="\n")
    return 0
