"""The labels file: which hosts attacked which, when, and how. All other traffic counts as normal."""

import datetime
from collections.abc import Sequence
from ipaddress import ip_network
from pathlib import Path

import numpy as np

from features.columns import NAMES
from features.columns.kdd import PROTOCOLS
from features.extractor import Rows
from features.flow import ORIGINATOR, RESPONDER, SECOND, FlowBatch
from features.jit import Floats, Records
from models.ontology import NORMAL, ontology
from sensor.networks import is_within, network_words
from sensor.toml_files import Section, check_networks, read_toml, validated

LEFT_OUT = ""


class Attack(Section, frozen=True):
    type: str
    # A file name; without one, the entry holds for every capture.
    capture: str | None = None
    attackers: tuple[str, ...] = ()
    victims: tuple[str, ...] = ()
    start: datetime.datetime | None = None
    end: datetime.datetime | None = None

    def __post_init__(self) -> None:
        check_networks(*self.attackers, *self.victims)
        if not self.attackers and not self.victims:
            raise ValueError("it needs attackers, victims or both")
        if any(time and not time.tzinfo for time in (self.start, self.end)):
            raise ValueError("a time needs its zone, as in 2026-03-01T14:00:00Z")


class _LabelsFile(Section, frozen=True):
    attack: tuple[Attack, ...] = ()


def read_labels(path: Path) -> tuple[Attack, ...]:
    attacks = validated(read_toml(path), _LabelsFile, f"{path}: ").attack
    for attack in attacks:
        ontology().resolve(attack.type)
    return attacks


def _among(hosts: Records, networks: Sequence[str]) -> np.ndarray:
    found = np.full(len(hosts), not networks)
    for text in networks:
        network = network_words(ip_network(text, strict=False))
        found |= is_within(network, hosts["address_high"], hosts["address_low"])
    return found


def _shows_evidence(name: str, matrix: Floats) -> np.ndarray:
    if any(rule.label.name == name for rule in ontology().rules()):
        return np.zeros(len(matrix), bool)  # a rule finds these; the forest need not
    alternatives = ontology().evidence(name)
    shows = np.full(len(matrix), not alternatives)
    for conditions in alternatives:
        values = matrix[:, [NAMES.index(test.column) for test in conditions]]
        least, most = [test.least for test in conditions], [test.most for test in conditions]
        shows |= ((values >= least) & (values <= most)).all(axis=1)
    if protocols := ontology().facts(name).get("protocol"):
        shows &= np.isin(matrix[:, NAMES.index("protocol_type")], [PROTOCOLS.index(p) for p in protocols])
    return shows


def row_types(attacks: Sequence[Attack], batch: FlowBatch, rows: Rows) -> np.ndarray:
    """Each row's attack type, or `normal`, or LEFT_OUT for an attack's row that shows nothing yet."""
    types = np.full(len(rows.records), NORMAL, object)
    start = (batch.flows["start_us"] + batch.flows["skew_us"])[rows.records] / SECOND
    sources = np.where(batch.sides["packets"][rows.records, ORIGINATOR] > 0, ORIGINATOR, RESPONDER)
    for attack in attacks:
        label = ontology().label(attack.type)
        side = np.full_like(sources, RESPONDER) if label.attacker_side == "responder" else sources
        matches = _among(batch.sides[rows.records, side], attack.attackers)
        matches &= _among(batch.sides[rows.records, 1 - side], attack.victims)
        matches &= start >= (attack.start.timestamp() if attack.start else -np.inf)
        matches &= start <= (attack.end.timestamp() if attack.end else np.inf)
        shows = _shows_evidence(label.name, rows.matrix)
        if not attack.attackers:  # among "anyone", those whom the victim serves are its ordinary clients
            shows &= rows.matrix[:, NAMES.index("went_ahead")] == 0
        types[matches] = np.where(shows[matches], label.name, LEFT_OUT)
    return types
