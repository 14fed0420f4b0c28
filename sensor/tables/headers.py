"""What a table's header means, in each spelling that the public data sets have."""

import re
from collections.abc import Sequence
from enum import StrEnum
from functools import cache
from typing import NamedTuple

from features.columns import BY_NAME
from features.columns.cic import CIC
from sensor.errors import SensorError

# In order of preference, since some copies of NSL-KDD carry both a type and its class.
_LABEL_HEADERS = ("label", "labels", "attacktype", "attack", "class", "outcome", "target", "xattack")
_WORDS = {
    "backward": "bwd", "forward": "fwd", "pkt": "packet", "pkts": "packet", "packets": "packet",
    "byts": "bytes", "len": "length", "tot": "total", "totlen": "total length", "cnt": "count",
    "var": "variance", "average": "avg", "seg": "segment", "b": "bulk", "blk": "bulk", "cwr": "cwe",
    "dst": "destination", "of": "",
}  # fmt: skip
_OTHER_SPELLINGS = {"ishotlogin": "is_host_login"}
# CICIDS2017 holds this column twice, with the same values.
_REPEATED = "Fwd Header Length"


class Meter(StrEnum):
    """The program that measured a table's rows. Columns of one name differ in meaning between them."""

    SENSOR = "this sensor"
    KDD = "KDD"
    CIC = "CICFlowMeter"
    CIC_CORRECTED = "the corrected CICFlowMeter"


class Header(NamedTuple):
    places: dict[str, int]  # of each feature column, under our name for it
    label_place: int | None
    meter: Meter


def _letters(name: str) -> str:
    return re.sub(r"[^a-z0-9]", "", name.lower())


def _words(name: str) -> str:
    """CICFlowMeter's releases abbreviate and reorder the same words."""
    spelled_out = " ".join(_WORDS.get(word, word) for word in re.findall(r"[a-z0-9]+", name.lower()))
    return " ".join(sorted(spelled_out.split()))


@cache
def _spellings() -> dict[str, str]:
    return (
        {_words(column.name): column.name for column in CIC}
        | {_letters(name): name for name in BY_NAME}
        | _OTHER_SPELLINGS
    )


def column_name(cell: str) -> str | None:
    """Our name for a header cell, if it is a feature column."""
    return cell if cell in BY_NAME else _spellings().get(_letters(cell)) or _spellings().get(_words(cell))


def read_header(cells: Sequence[str], source: str) -> Header:
    places: dict[str, int] = {}
    for place, cell in enumerate(cells):
        name = column_name(cell)
        # Our own tables have `dst_port` beside `Destination Port`.
        if cell == "dst_port" and name in cells:
            continue
        if name and places.setdefault(name, place) != place and name != _REPEATED:
            raise SensorError(f"{source}: columns {places[name] + 1} and {place + 1} are both '{name}'")
    keys = [_letters(cell) for cell in cells]
    label_place = next((keys.index(key) for key in _LABEL_HEADERS if key in keys), None)
    if "communityid" in keys:
        meter = Meter.SENSOR
    elif "fwdrstflags" in keys:
        meter = Meter.CIC_CORRECTED
    else:
        meter = Meter.CIC if any(column.name in places for column in CIC) else Meter.KDD
    return Header(places, label_place, meter)
