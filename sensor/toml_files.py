"""Reading TOML into typed structures, with errors that name the key and the nearest right one."""

import difflib
import re
import tomllib
from ipaddress import ip_network
from pathlib import Path
from typing import Any, TypeVar

import msgspec
from msgspec import Struct, inspect

from sensor.errors import UsageError

LARGEST_FILE = 1 << 20
Shape = TypeVar("Shape", bound=Struct)


class Section(Struct, frozen=True, forbid_unknown_fields=True, kw_only=True):
    pass


def check_networks(*texts: str | None) -> None:
    for text in texts:
        try:
            ip_network("::" if text is None else text, strict=False)
        except ValueError:
            raise ValueError(f"'{text}' is not an address or a network such as 192.168.1.0/24") from None


def _known(section: Any, prefix: str = "") -> dict[str, Any]:
    """Every setting's dotted name, and its type."""
    names = {}
    for field in section.fields:
        names[prefix + field.name] = field.type
        inner = getattr(field.type, "item_type", field.type)
        for choice in getattr(inner, "types", [inner]):
            if isinstance(choice, inspect.StructType):
                names |= _known(choice, f"{prefix}{field.name}.")
    return names


def _explain(error: msgspec.ValidationError, shape: type[Struct]) -> str:
    problem, _, place = str(error).partition(" - at `$.")
    place = place.rstrip("`")
    name, known = re.sub(r"\[\d+\]", "", place), _known(inspect.type_info(shape))
    if unknown := re.search(r"unknown field `(.*)`", problem, re.DOTALL):
        wrong = f"{name}.{unknown[1]}".lstrip(".")

        def likeness(right: str) -> float:
            pairs = ((wrong.lower(), right), (unknown[1].lower(), right.rpartition(".")[2]))
            return sum(difflib.SequenceMatcher(None, *pair).ratio() for pair in pairs)

        return f"unknown setting '{wrong}'; the nearest is '{max(known, key=likeness)}'"
    if isinstance(known.get(name), inspect.LiteralType):
        choices = {choice.lower(): choice for choice in known[name].values}
        given = problem.rpartition(" ")[2].strip("'").lower()
        nearest = choices[difflib.get_close_matches(given, choices, n=1, cutoff=0)[0]]
        return f"{place}: must be one of {', '.join(choices.values())}; the nearest is '{nearest}'"
    problem = problem.replace("`", "").replace("Object missing required field", "it needs a")
    return f"{place}: {problem[0].lower()}{problem[1:]}" if place else problem


def read_toml(path: Path) -> dict[str, Any]:
    try:
        with path.open("rb") as file:
            content = file.read(LARGEST_FILE + 1)
        if len(content) > LARGEST_FILE:
            raise UsageError(f"{path}: larger than {LARGEST_FILE >> 20} MiB")
        return tomllib.loads(content.decode("utf-8-sig"))
    except OSError as error:
        raise UsageError(f"{path}: {error.strerror}") from None
    except UnicodeDecodeError:
        raise UsageError(f"{path}: not UTF-8 text; save it as UTF-8") from None
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise UsageError(f"{path}: not valid TOML: {error}") from None


def validated(values: dict[str, Any], shape: type[Shape], origin: str = "") -> Shape:
    try:
        return msgspec.convert(values, shape)
    except msgspec.ValidationError as error:
        raise UsageError(f"{origin}{_explain(error, shape)}") from None
