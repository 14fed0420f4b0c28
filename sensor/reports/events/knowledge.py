"""What the ontology knows of an attack type, and what to do about one."""

from functools import cache
from typing import NamedTuple

from models.ontology import ontology


class Knowledge(NamedTuple):
    facts: list[tuple[str, str]]
    next_step: str


@cache
def knowledge_of(name: str) -> Knowledge:
    known = ontology()
    if name not in known.types + known.classes:  # from another release's model
        return Knowledge([], known.fact("Attack", "nextStep") or "")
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
    step = known.fact(name, "nextStep") or ""
    return Knowledge([(title, fact) for title, fact in facts.items() if fact], step)
