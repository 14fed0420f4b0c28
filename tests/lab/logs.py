"""Event logs written by hand, for what no short capture gives: restarts, drops, a month."""

import datetime
import gzip
import json
import random
from hashlib import blake2b

BEGINNING = datetime.datetime(2026, 3, 1, tzinfo=datetime.UTC)
ATTACKS = {
    "host_sweep": ("probe", "LOW_RISK"),
    "port_scan": ("probe", "MODERATE_RISK"),
    "syn_flood": ("dos", "HIGH_RISK"),
    "guess_ssh": ("r2l", "CRITICAL"),
    "bind_shell": ("u2r", "COMPROMISED"),
}
TIERS = ["SAFE", *(tier for _, tier in ATTACKS.values())]
DAY = 86_400


def _stamp(second):
    return (BEGINNING + datetime.timedelta(seconds=second)).strftime("%Y-%m-%dT%H:%M:%S.%fZ")


def as_lines(events):
    return "".join(json.dumps(event, separators=(",", ":")) + "\n" for event in events).encode()


class Log:
    """Times are seconds from BEGINNING."""

    def __init__(self, name="gateway"):
        self.name, self.events = name, []

    def _add(self, second, action, own, message="", details=(), **fields):
        identifier = blake2b(f"{self.name} {len(self.events)}".encode(), digest_size=10).hexdigest()
        event = {
            "@timestamp": _stamp(second),
            "message": message,
            "event": {
                "action": action,
                "id": identifier,
                "kind": "event",
                "dataset": "sensor",
                **dict(details),
            },
            "ecs": {"version": "9.4.0"},
            "observer": {"name": self.name},
            "sensor": own,
            **fields,
        }
        self.events.append(event)
        return event

    def start(self, second, mode="live"):
        version = {"program": "0.1.0", "schema": "1", "model": "0123456789ab"}
        self._add(second, "start", {"mode": mode, "model": "default", "version": version})

    def stats(self, second, packets=0, dropped=0, **more):
        self._add(
            second,
            "stats",
            {"stats": {"packets": packets, "flows": packets // 10, "dropped": dropped, **more}},
        )

    def tier(self, second, subject, tier, previous):
        own = {"subject": subject, "tier": tier, "previous_tier": previous, "trend": "STABLE"}
        self._add(second, "tier", own)

    def escalation(self, second, subject):
        steps = {"time": [], "tier": TIERS[1:4], "attack": [], "incident": []}
        self._add(second, "escalation", {"subject": subject, "tier": "HIGH_RISK", "steps": steps}, "it rises")

    def incident(self, second, action, attack, attacker="10.0.0.66", victim="10.0.0.1", began=None, **own):
        began, (attack_class, tier) = second if began is None else began, ATTACKS[attack]
        reason = f"{attacker} tried {attack} on {victim or 'many hosts'}"
        totals = {"id": f"{attack}-{attacker}-{began}", "flows": 9, "packets": 90, "bytes": 9000}
        own |= {"tier": tier, "attack": {"class": attack_class, "type": attack}, "incident": totals}
        details = {"start": _stamp(began), "duration": int(1e9 * (second - began))}
        fields = {role: {"ip": ip} for role, ip in (("source", attacker), ("destination", victim)) if ip}
        fields["related"] = {"ip": [ip for ip in (attacker, victim) if ip]}
        if action == "alert":
            details |= {"reason": reason, "risk_score_norm": 20 + int(began) % 70}
            anrad = {"deviation": 0.61, "weakness": 0.25, "anomaly": 0.54, "category": "medium"}
            ends = {
                "source": {"ip": attacker or "10.9.9.9"},
                "destination": {"ip": victim or "10.0.0.9", "port": 22},
            }
            own |= {"detector": "forest", "confidence": 0.9, "features": ["pair_ports_5s"]}
            own |= {"anrad": anrad, "example": ends}
            fields["network"] = {"community_id": f"1:{'A' * 27}=", "transport": "tcp"}
        if action == "resolved":
            own.setdefault("end_reason", "quiet")
        return self._add(second, action, own, reason, details, **fields)

    def attack(self, second, until, attack, attacker, victim):
        """From SAFE and back, with nothing else going on."""
        self.incident(second, "alert", attack, attacker, victim)
        self.incident(until, "resolved", attack, attacker, victim, began=second)
        for subject in (attacker, victim, "network"):
            self.tier(second, subject, ATTACKS[attack][1], "SAFE")
            self.tier(until, subject, "SAFE", ATTACKS[attack][1])

    def write(self, path):
        path.write_bytes(as_lines(self.events))
        return path


def write_month(folder, incidents, flow_lines=b"", stats_seconds=60):
    """30 days as logrotate leaves them, each with `flow_lines`. The sensor is down for half of day 20."""
    log, chance = Log(), random.Random(1)
    down, up, slot = 20 * DAY, 20.5 * DAY, 29.4 * DAY / incidents
    for start, end in ((0, down), (up, 30 * DAY)):
        log.start(start)
        for second in range(stats_seconds, int(end - start), stats_seconds):
            log.stats(start + second, 1000 * second, 20 * min(max(second - 5 * DAY, 0), 3600))
    for number in range(incidents):
        second = number * slot + (0.55 * DAY if (number + 1) * slot >= down else 0)
        (attack,) = chance.choices(list(ATTACKS), (600, 380, 12, 7, 1))
        attacker = f"198.18.{chance.randrange(8)}.{chance.randrange(250)}"
        log.attack(second, second + 0.6 * slot, attack, attacker, f"10.0.0.{chance.randrange(1, 60)}")
        if attack == "syn_flood":
            log.escalation(second, attacker)
    days = [[] for _ in range(30)]
    for event in sorted(log.events, key=lambda event: event["@timestamp"]):
        days[30 - int(event["@timestamp"][8:10])].append(event)
    packed_flows = gzip.compress(flow_lines, 6)
    for age, events in enumerate(days):
        if age < 2:
            (folder / f"events.json{'.1' * age}").write_bytes(as_lines(events) + flow_lines)
        else:
            (folder / f"events.json.{age}.gz").write_bytes(gzip.compress(as_lines(events), 1) + packed_flows)
    return folder
