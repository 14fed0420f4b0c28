"""`sensor explain`: what the ontology knows of an attack type."""

import textwrap
from argparse import ArgumentParser, Namespace
from collections.abc import Iterator
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from models.ontology import Ontology

_INCIDENTS = {
    "attacker": "one per attacker",
    "victim": "one per victim",
    "pair": "one per attacker and victim",
}
_INDENT = 15


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument(
        "attack_type",
        nargs="?",
        metavar="ATTACK_TYPE",
        help="a type, a class or a data set's label; none lists them",
    )


def _facts(knowledge: "Ontology", name: str) -> Iterator[tuple[str, str | None]]:
    label, facts = knowledge.label(name), knowledge.facts(name)
    yield from (("tier", label.tier.name), ("class", label.attack_class), ("severity", label.severity))
    yield from (("effect", label.effect), ("mechanism", label.mechanism))
    yield from ((fact, ", ".join(facts.get(fact, ()))) for fact in ("target", "protocol", "service", "flag"))
    if label.technique_id:
        yield "ATT&CK", f"{label.technique_id} {label.technique_name} ({label.tactic_id} {label.tactic_name})"
    if label.tier:
        yield "incidents", _INCIDENTS[label.keyed_by]
        yield "attacker", f"the flow's {label.attacker_side}"
        yield "alerts after", f"{label.least_records} suspicious flow record{'s' * (label.least_records > 1)}"
    yield from (("needs", conditions) for conditions in facts.get("evidence", ())[:1])
    yield from (("or", conditions) for conditions in facts.get("evidence", ())[1:])
    yield from (("rule", conditions) for conditions in facts.get("rule", ()))
    yield "rule follows", ", ".join(facts.get("ruleFollows", ()))
    yield "next step", knowledge.fact(name, "nextStep")
    yield "also called", ", ".join(facts.get("altLabel", ()))
    yield "types", ", ".join(knowledge.types_under(name))


def run(arguments: Namespace) -> int:
    from models.errors import ModelError
    from models.ontology import ontology
    from sensor.errors import UsageError

    knowledge = ontology()
    facts: list[tuple[str, str | None]]
    if arguments.attack_type is None:
        facts = [(name, ", ".join(knowledge.types_under(name))) for name in knowledge.classes]
    else:
        try:
            name = knowledge.resolve(arguments.attack_type)
        except ModelError as error:
            raise UsageError(str(error)) from error
        print(f"{name}: {knowledge.fact(name, 'comment') or ''}")
        facts = list(_facts(knowledge, name))
    for title, value in facts:
        if value:
            print(
                textwrap.fill(
                    value,
                    100,
                    initial_indent=f"  {title}".ljust(_INDENT + 1),
                    subsequent_indent=" " * (_INDENT + 1),
                )
            )
    return 0
