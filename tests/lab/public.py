"""The public captures, as their manifest describes them."""

import csv
from pathlib import Path
from typing import NamedTuple

from sensor.training.labels import Attack


class Capture(NamedTuple):
    path: Path
    group: str
    family: str
    attackers: tuple
    victims: tuple
    repository: str
    is_weak: bool
    packets: int

    @property
    def attacks(self):
        if self.group != "attacks":
            return ()
        return (Attack(type=self.family, attackers=self.attackers, victims=self.victims),)


def _hosts(cell):
    return tuple(host for host in cell.split(";") if host not in ("", "many"))


def public_captures(data, *groups):
    folder = Path(data) / "captures"
    with (folder / "manifest.csv").open() as file:
        return [
            Capture(
                folder / row["file"], row["group"], row["family"], _hosts(row["attacker_ips"]),
                _hosts(row["victim_ips"]), row["source_repo"], "WEAK" in row["note"],
                int(row["packets"] or 0),
            )
            for row in csv.DictReader(file)
            if row["group"] in groups
        ]  # fmt: skip
