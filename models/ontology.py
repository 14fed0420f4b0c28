"""Questions to `ontology.ttl`. Asked when a bundle is built or a type explained, never per flow."""

import difflib
import re
from collections import defaultdict
from functools import cache
from pathlib import Path
from typing import Any

import msgspec
from rdflib import RDFS, SKOS, Graph, Literal, Namespace
from rdflib.plugins.sparql import prepareQuery

from models.errors import ModelError
from models.labels import Label
from models.rules import Condition, Rule, parse_conditions
from models.tiers import Tier

ONTOLOGY = Path(__file__).with_name("ontology.ttl")
NORMAL = "normal"
_OURS = Namespace("urn:risk-sensor:ontology#")

_FACTS = "SELECT ?property ?value WHERE { ?concept ?property ?value }"
_MEMBERS = "SELECT ?member WHERE { ?member a ?concept }"
_CHILDREN = "SELECT ?child WHERE { ?child rdfs:subClassOf ?concept }"
_DESCENDANTS = "SELECT ?type WHERE { ?type rdfs:subClassOf+ ?concept . ?type a :AttackType }"
_ALIASES = "SELECT ?concept ?alias WHERE { ?concept skos:altLabel ?alias }"
_LEARNER = "SELECT ?learner WHERE { ?concept ?role ?model . ?model :learner ?learner }"
_NOT_INHERITED = ("type", "comment", "altLabel", "subClassOf", "hasModel", "hasSeverityModel")


@cache
def _prepared(query: str) -> Any:
    return prepareQuery(query, initNs={"": _OURS, "rdfs": RDFS, "skos": SKOS})


def _plain(term: Any) -> str:
    return str(term) if isinstance(term, Literal) else str(term).rpartition("#")[2]


def spelling_key(name: str) -> str:
    """What is left of a label without case, dots, spaces and mis-encoded dashes."""
    return re.sub(r"[^a-z0-9]", "", name.lower())


class Ontology:
    def __init__(self, path: Path = ONTOLOGY) -> None:
        try:
            self._graph = Graph().parse(data=path.read_bytes(), format="turtle")
        except (SyntaxError, ValueError, AssertionError, IndexError) as error:
            raise ModelError(f"{path} is not valid Turtle: {' '.join(str(error).split())}") from error
        self._facts: dict[str, dict[str, list[str]]] = {}
        self.classes = self._names(_MEMBERS, concept="AttackClass")
        self.types = self._names(_MEMBERS, concept="AttackType")
        self.severities = self._names(_MEMBERS, concept="Severity")
        self._by_spelling = {spelling_key(alias): name for name, alias in self._select(_ALIASES)}
        self._by_spelling |= {spelling_key(name): name for name in (NORMAL, *self.classes, *self.types)}

    def _select(self, query: str, **bound: str) -> list[tuple[str, ...]]:
        bindings = {variable: _OURS[name] for variable, name in bound.items()}
        rows: Any = self._graph.query(_prepared(query), initBindings=bindings)
        return sorted(tuple(map(_plain, row)) for row in rows)

    def _names(self, query: str, **bound: str) -> tuple[str, ...]:
        return tuple(name for (name,) in self._select(query, **bound))

    def own_facts(self, concept: str) -> dict[str, list[str]]:
        if concept not in self._facts:
            facts = defaultdict(list)
            for name, value in self._select(_FACTS, concept=concept):
                facts[name].append(value)
            self._facts[concept] = dict(facts)
        return self._facts[concept]

    def lineage(self, concept: str) -> list[str]:
        """The concept, then its ancestors, nearest first."""
        line = [concept]
        while parents := self.own_facts(line[-1]).get("subClassOf"):
            if len(parents) > 1 or parents[0] in line:
                raise ModelError(f"the ontology must give '{line[-1]}' one parent, and no cycle")
            line += parents
        return line

    def facts(self, concept: str) -> dict[str, list[str]]:
        """Its own facts, and each other one from the nearest ancestor that states it."""
        inherited: dict[str, list[str]] = {}
        for ancestor in reversed(self.lineage(concept)[1:]):
            inherited |= self.own_facts(ancestor)
        return {k: v for k, v in inherited.items() if k not in _NOT_INHERITED} | self.own_facts(concept)

    def fact(self, concept: str | None, name: str) -> str | None:
        return self.facts(concept).get(name, [None])[0] if concept else None

    def children(self, concept: str) -> tuple[str, ...]:
        return self._names(_CHILDREN, concept=concept)

    def types_under(self, concept: str) -> tuple[str, ...]:
        return self._names(_DESCENDANTS, concept=concept)

    def learner(self, concept: str, role: str = "hasModel") -> str | None:
        """The kind of model that the hierarchy uses at this concept, if any."""
        return next(iter(self._names(_LEARNER, concept=concept, role=role)), None)

    def resolve(self, spelling: str) -> str:
        """The type (or `normal`, or class) that a data set's label means."""
        key = spelling_key(spelling)
        if key in self._by_spelling:
            return self._by_spelling[key]
        # The corrected CIC releases mark attack flows that carried no attack, and count them as benign.
        if key.endswith("attempted") and key.removesuffix("attempted") in self._by_spelling:
            return NORMAL
        nearest = difflib.get_close_matches(key, self._by_spelling, n=1, cutoff=0.75)
        hint = f"did you mean '{self._by_spelling[nearest[0]]}'? " if nearest else ""
        raise ModelError(f"unknown label '{spelling[:80]}'; {hint}'sensor explain' lists the known ones")

    def label(self, spelling: str) -> Label:
        """Everything that an alert says of a type. A class gives a label with no type or severity."""
        name = self.resolve(spelling)
        is_class = name in self.classes
        tier, technique = self.fact(name, "tier"), self.fact(name, "technique")
        if tier is None or tier not in Tier.__members__:
            raise ModelError(f"the ontology gives '{name}' no tier; make it a subclass of a class")
        tactic = self.fact(technique, "tactic")
        fields = {
            "name": name,
            "tier": Tier[tier],
            "attack_class": next((c for c in self.lineage(name) if c in (NORMAL, *self.classes)), None),
            "attack_type": None if is_class else name,
            "severity": None if is_class else self.fact(name, "severity"),
            "keyed_by": self.fact(name, "keyedBy"),
            "attacker_side": self.fact(name, "attackerSide"),
            "least_records": self.fact(name, "leastRecords"),
            "effect": self.fact(self.fact(name, "effect"), "label"),
            "mechanism": self.fact(self.fact(name, "mechanism"), "label"),
            "technique_id": technique,
            "technique_name": self.fact(technique, "label"),
            "tactic_id": tactic,
            "tactic_name": self.fact(tactic, "label"),
        }
        try:
            return msgspec.convert(fields, Label, strict=False)
        except msgspec.ValidationError as error:
            raise ModelError(f"the ontology's entry for '{name}' is wrong: {error}") from error

    def rules(self) -> tuple[Rule, ...]:
        """Those that need no earlier incident come first, since only the first that holds counts."""
        rules = []
        for name in self.types:
            follows = self.fact(name, "ruleFollows")
            for text in self.own_facts(name).get("rule", ()):
                rules.append(
                    Rule(self.label(name), parse_conditions(text), Tier[follows] if follows else None)
                )
        return tuple(sorted(rules, key=lambda rule: rule.follows is not None))

    def evidence(self, name: str) -> list[tuple[Condition, ...]]:
        """Alternatives, one of which holds once a flow of this type can be told from ordinary traffic."""
        return [parse_conditions(text) for text in self.facts(name).get("evidence", ())]

    def class_label(self, attack_class: str) -> Label:
        """For a model that predicts only classes."""
        return msgspec.structs.replace(self.label(attack_class), attack_type=None)

    def tier_label(self, tier: Tier) -> Label:
        """For a model that predicts only tiers. Incidents form as in the tier's typical class."""
        typical = self.class_label(self.own_facts(tier.name)["typicalClass"][0])
        return msgspec.structs.replace(typical, name=tier.name, tier=tier)


@cache
def ontology() -> Ontology:
    """The ontology that ships with the program."""
    return Ontology()
