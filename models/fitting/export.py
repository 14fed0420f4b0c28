"""The scikit-learn estimators behind a bundle's trees, for use in other programs."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

from msgspec import Struct, structs

from models.stages.trees import Trees

# By the place of their trees in the manifest, such as `classifier.detector`.
Estimators = dict[str, Any]
# By the trees that were made of them, which compare by identity.
Origins = dict[Trees, Any]
_origins: ContextVar[Origins | None] = ContextVar("origins", default=None)


def made_of(estimator: Any, trees: Trees) -> Trees:
    """Notes that `trees` predict as `estimator` does, if anyone is asking."""
    if (origins := _origins.get()) is not None:
        origins[trees] = estimator
    return trees


@contextmanager
def tracing(is_wanted: bool = True) -> Iterator[Origins]:
    """Estimators are several times the size of their trees, so they are only kept on request."""
    origins: Origins = {}
    token = _origins.set(origins if is_wanted else None)
    try:
        yield origins
    finally:
        _origins.reset(token)


def estimators_in(part: object, origins: Origins, place: tuple[object, ...] = ()) -> Estimators:
    """`part` is a bundle, or what stands at `place` in one."""
    if isinstance(part, Trees):
        return {".".join(map(str, place)): origins[part]} if part in origins else {}
    members = dict(enumerate(part)) if isinstance(part, tuple) else {}
    found: Estimators = {}
    for name, member in (structs.asdict(part) if isinstance(part, Struct) else members).items():
        found |= estimators_in(member, origins, (*place, name))
    return found
