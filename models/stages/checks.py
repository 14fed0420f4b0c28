"""Checks that stand between a bundle's bytes and the kernels."""

from typing import Protocol

import numpy as np
from numpy.typing import DTypeLike

# Far below float32's limit, so that sums and products of stored numbers stay finite.
LARGEST = 1e18


def require(condition: object, fault: str) -> None:
    """Raises ValueError, which msgspec reports with the place in the manifest."""
    if not condition:
        raise ValueError(fault)


def require_array(name: str, array: np.ndarray, dtype: DTypeLike, *shape: int | None) -> None:
    """None in `shape` allows any length but 0."""
    fits = array.ndim == len(shape) and all(
        length > 0 if wanted is None else length == wanted
        for length, wanted in zip(array.shape, shape, strict=True)
    )
    require(fits and array.dtype == dtype and array.flags.c_contiguous, f"{name} has the wrong type or shape")
    if array.dtype.kind == "f" and array.size:
        require(-LARGEST <= array.min() <= array.max() <= LARGEST, f"{name} holds a number out of range")


class _Model(Protocol):
    @property
    def input_count(self) -> int: ...
    @property
    def width(self) -> int: ...


def require_fit(name: str, model: _Model, inputs: int, outputs: int) -> None:
    require(
        (model.input_count, model.width) == (inputs, outputs), f"{name} does not fit its inputs or labels"
    )


def require_weights(weights: np.ndarray, *shape: int) -> None:
    require_array("an array of weights", weights, np.float32, *shape)
    require(weights.min() > 0, "a weight is not positive")
