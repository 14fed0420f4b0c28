"""What the ontology knows of an attack type, and what to do about one."""

from functools import cache
from typing import NamedTuple

from models.ontology import ontology

# By concept of the ontology. A type takes the step of its nearest ancestor here.
_NEXT_STEPS = {
    "Attack": "Look at the packets, and ask the owners of both hosts whether this traffic is expected.",
    "probe": "If the attacker is one of your hosts and no scanner, find the program that is probing. "
    "Otherwise block it, and close the services that answered and need not.",
    "web_scan": "Search the web server's log for this attacker's requests that succeeded, "
    "and remove or patch what they found.",
    "anomaly": "No known attack matches. Ask what changed on the two hosts, such as a new job or service, "
    "and look at the packets if nothing did.",
    "dos": "Check that the victim still serves its users. Filter or limit this traffic upstream of it; "
    "source addresses may be forged.",
    "syn_flood": "Check that the victim still serves its users, turn on SYN cookies, and limit new "
    "connections upstream of it. Source addresses may be forged.",
    "reflection": "Have your provider filter the answering service's port. "
    "The senders are bystanders, so blocking them one by one does not help.",
    "Exhaustion": "Check that the victim still serves its users. Limit the connections of each client, "
    "shorten the server's timeouts, and block the attacker.",
    "r2l": "Block the attacker, and search the victim's logs for what it reached.",
    "Guessing": "Search the victim's login records for a success from this attacker. Block it, "
    "and require keys or a second factor. If it is your own host, look for a stale stored password.",
    "RemoteExploit": "Search the server's log for this attacker's requests and what they returned. "
    "Block it, and fix the flaw that it tried.",
    "Tunnel": "The host named as attacker is the one sending data out. Isolate it, find the program, "
    "and block the domain or address at the far end.",
    "beacon": "The host named as attacker is the one calling out. Find the program that makes these "
    "connections; if nobody knows it, isolate the host and block the address it calls.",
    "bot": "Isolate the host that calls out, block its controller, and rebuild it.",
    "u2r": "Isolate the victim now, and keep its memory and logs. Change the passwords and keys "
    "that it holds, and look at what it contacted afterwards.",
    "guessed_login": "End the attacker's session, lock the account and change its password. "
    "Treat the victim as taken over until its logs show what was done.",
}


class Knowledge(NamedTuple):
    facts: list[tuple[str, str]]
    next_step: str


@cache
def knowledge_of(name: str) -> Knowledge:
    known = ontology()
    if name not in known.types + known.classes:  # from another release's model
        return Knowledge([], _NEXT_STEPS["Attack"])
    label = known.label(name)
    technique = label.technique_id and f"{label.technique_id} {label.technique_name} ({label.tactic_name})"
    facts = {
        "What it is": known.fact(name, "comment"),
        "Class": ", ".join(
            filter(None, (label.attack_class, label.severity and f"{label.severity} severity"))
        ),
        "Effect": label.effect,
        "Mechanism": label.mechanism,
        "ATT&CK": technique,
    }
    step = next(_NEXT_STEPS[concept] for concept in known.lineage(name) if concept in _NEXT_STEPS)
    return Knowledge([(title, fact) for title, fact in facts.items() if fact], step)
