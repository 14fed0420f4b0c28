"""Why an alert was raised, in a sentence with numbers. It holds addresses and counts, never payload."""

from collections.abc import Mapping, Sequence

from sensor.risk.incidents import Finding
from sensor.risk.trends import Step
from sensor.wording import counted, listed

_GUESSING = "{attacker} made {logins} on {victim} port {port}{refusals}"
_FLOOD = "{victim} got {flood_packets} in {flood_flows} from {attacker} within seconds"
_SENTENCES = {
    "host_sweep": "{attacker} tried {hosts}, {hosts_failed:.0%} without an answer",
    "port_scan": "{attacker} probed {victim} on {ports}, {pair_failed:.0%} refused or unanswered",
    "web_scan": "{attacker} sent {victim} {channel_requests_2m:.0f} requests, "
    "{channel_errors:.0%} of them failing",
    "beacon": "{attacker} has contacted {victim} port {port} {channel_flows_2h:.0f} times, "
    "about every {channel_interval:.0f} s{conduct}",
    "syn_flood": _FLOOD + ", {target_failed:.0%} of them not set up in a second",
    "udp_flood": _FLOOD,
    "icmp_flood": _FLOOD,
    "reflection": _FLOOD + ", all answers to requests that it never sent",
    "slow_http": "{attacker} holds {channel_open:.0f} stalled connections to {victim} port {port}",
    "guess_ssh": _GUESSING,
    "guess_ftp": _GUESSING,
    "guess_rdp": _GUESSING,
    "guess_password": _GUESSING,
    "web_sqli": "{attacker} sent {victim} {channel_injections_2m:.0f} requests with injected code",
    "dns_tunnel": "{attacker} asked {victim} for {domain_names_2h:.0f} different names under one domain, "
    "{dns_name_length:.0f} bytes long on average",
    "icmp_tunnel": "{attacker} and {victim} exchanged {echo_messages:.0f} echoes "
    "whose content keeps changing",
    "reverse_shell": "{victim} connected to {attacker} port {port} and gave it a shell with no login",
    "bind_shell": "{victim} port {port} gave {attacker} a shell with no login",
    "root_shell": "{attacker} has a root shell on {victim} port {port}, "
    "after {channel_flows_2h:.0f} connections",
    "guessed_login": "{attacker} got in to {victim} port {port} after guessing over "
    "{channel_flows_2h:.0f} connections",
    "anomaly": "traffic from {attacker} to {victim} stayed far from the baseline: {flows} {span}",
}
_ANY_OTHER = "traffic from {attacker} to {victim} looks like {name}: {flows} {span}"


def hosts_text(hosts: Sequence[str], most: int | None = None) -> str:
    return listed(hosts, most or len(hosts)) or "many hosts"


def _lately(row: Mapping[str, float], column: str, things: str) -> str:
    """The count at the shortest horizon that holds most of it."""
    horizons = (("5s", "seconds"), ("2m", "minutes"), ("2h", "hours"))
    unit = next(unit for suffix, unit in horizons if row[f"{column}_{suffix}"] >= 0.5 * row[f"{column}_2h"])
    return f"{row[f'{column}_2h']:.0f} {things} within {unit}"


def reason_for(finding: Finding, row: Mapping[str, float], port: int, conduct: Sequence[Step]) -> str:
    deeds = dict.fromkeys(step.attack or step.tier.name for step in conduct)
    case = finding.case
    flood_flows = max(case["flows"], round(row["target_flows_5s"] * row["target_failed"]))
    spread = "subnet_hosts" if row["subnet_hosts_2h"] > row["service_hosts_2h"] else "service_hosts"
    if finding.victims:
        logins = _lately(row, "channel_flows", "login connections")
    else:
        logins = f"{row['service_successes_2h']:.0f} login connections"
    return _SENTENCES.get(finding.label.name, _ANY_OTHER).format(
        **row,
        name=finding.label.name,
        attacker=hosts_text(finding.attackers),
        victim=hosts_text(finding.victims),
        port=port,
        flows=counted(case["flows"], "flow"),
        # A case leaves out a flood's first flows, which were no evidence yet.
        flood_flows=counted(flood_flows, "flow"),
        flood_packets=counted(
            max(case["packets"], round(row["target_unanswered_5s"]), flood_flows), "packet"
        ),
        span=f"in {max((case['last_us'] - case['first_us']) / 1e6, 1):.0f} s",
        hosts=_lately(row, spread, "hosts"),
        hosts_failed=row["service_failed"],
        ports=_lately(row, "pair_ports", "ports"),
        logins=logins,
        conduct=f", and is also behind {', '.join(deeds)}" if deeds else "",
        refusals=f"; {row['channel_refusals_2h']:.0f} were refused"
        if row["channel_refusals_2h"] >= 1
        else "",
    )
