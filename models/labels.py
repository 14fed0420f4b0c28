"""What a model can say of a row. Bundles carry these, so that scoring never opens the ontology."""

from typing import Annotated, Literal

from msgspec import Meta, Struct

from models.tiers import Tier


class Label(Struct, frozen=True, kw_only=True):
    """An attack type, or something coarser: then `attack_type` is None.

    Ordinary traffic has the name, class and type `normal`, and the tier SAFE.
    """

    name: str
    tier: Tier
    attack_class: str | None = None
    attack_type: str | None = None
    severity: str | None = None
    # Whose incident a suspicious record joins.
    keyed_by: Literal["attacker", "victim", "pair"] = "pair"
    attacker_side: Literal["originator", "responder"] = "originator"
    # Suspicious flow records that an incident needs before it alerts.
    least_records: Annotated[int, Meta(ge=1, le=1_000_000)] = 1
    effect: str | None = None
    mechanism: str | None = None
    technique_id: str | None = None
    technique_name: str | None = None
    tactic_id: str | None = None
    tactic_name: str | None = None
