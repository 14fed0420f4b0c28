"""What ordinary traffic looks like: a scale for each input, and the modes that rows gather around."""

import numpy as np
from msgspec import Struct

from features.jit import helper, kernel
from models.stages.checks import LARGEST, require, require_array


@helper
def _signed_log(value: np.float32) -> np.float32:
    """log2(1 + |value|) with the value's sign, to within 0.008.

    It is read off the float's own bits, at a tenth of the C library's cost and alike on every machine.
    """
    bits = np.float32(np.float32(1) + abs(value)).view(np.int32)
    fraction = np.float32(bits & 0x7FFFFF) * np.float32(2.0**-23)
    curve = np.float32(0.3466) * fraction * (np.float32(1) - fraction)
    return np.copysign(np.float32((bits >> 23) - 127) + fraction + curve, value)


@kernel
def _rescale(
    rows: np.ndarray, logarithmic: bool, centres: np.ndarray, factors: np.ndarray, scaled: np.ndarray
) -> None:
    largest = np.float32(LARGEST)
    for row in range(len(rows)):
        for place in range(len(centres)):
            value = _signed_log(rows[row, place]) if logarithmic else rows[row, place]
            scaled[row, place] = min(max((value - centres[place]) * factors[place], -largest), largest)


@helper
def _gap(difference: np.float32, squared: bool) -> np.float32:
    return difference * difference if squared else abs(difference)


@kernel
def _nearest(
    scaled: np.ndarray,
    modes: np.ndarray,
    squared: bool,
    sums: np.ndarray,
    nearest: np.ndarray,
    distances: np.ndarray,
) -> None:
    inputs = len(modes)
    for row in range(len(scaled)):
        for mode in range(len(sums)):
            sums[mode] = 0
        # Modes are the inner loop, which vectorises without reordering any sum. Four inputs share a pass.
        for place in range(0, inputs - 3, 4):
            a, b, c, d = (
                scaled[row, place],
                scaled[row, place + 1],
                scaled[row, place + 2],
                scaled[row, place + 3],
            )
            for mode in range(len(sums)):
                sums[mode] += (
                    _gap(a - modes[place, mode], squared) + _gap(b - modes[place + 1, mode], squared)
                ) + (_gap(c - modes[place + 2, mode], squared) + _gap(d - modes[place + 3, mode], squared))
        for place in range(inputs - inputs % 4, inputs):
            a = scaled[row, place]
            for mode in range(len(sums)):
                sums[mode] += _gap(a - modes[place, mode], squared)
        best, least = 0, np.float32(LARGEST)
        for mode in range(len(sums)):
            if sums[mode] < least:
                best, least = mode, sums[mode]
        nearest[row], distances[row] = best, np.sqrt(least / inputs) if squared else least / inputs


class Scale(Struct, frozen=True, eq=False):
    """Standard scores, of the values or of their logarithms."""

    logarithmic: bool
    centres: np.ndarray  # float32 [inputs]
    factors: np.ndarray  # float32 [inputs]: one over the spread

    def __post_init__(self) -> None:
        require_array("centres", self.centres, np.float32, None)
        require_array("factors", self.factors, np.float32, len(self.centres))

    def apply(self, rows: np.ndarray) -> np.ndarray:
        """Scales the leading columns of `rows`, and leaves out any others."""
        require(rows.shape[1] >= len(self.centres), "the rows do not fit the scale")
        scaled = np.empty((len(rows), len(self.centres)), np.float32)
        _rescale(rows, self.logarithmic, self.centres, self.factors, scaled)
        return scaled


class Baseline(Struct, frozen=True, eq=False):
    scale: Scale
    modes: np.ndarray  # float32 [inputs, modes], scaled
    # Whether a distance is the root of the mean squared difference, or the mean absolute one.
    squared: bool = False

    def __post_init__(self) -> None:
        require_array("modes", self.modes, np.float32, len(self.scale.centres), None)

    def nearest(self, scaled: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Each row's nearest mode, and its distance from it."""
        require(scaled.shape[1] == len(self.modes), "the rows do not fit the baseline")
        nearest, distances = np.empty(len(scaled), np.int64), np.empty(len(scaled), np.float32)
        _nearest(
            scaled, self.modes, self.squared, np.empty(self.modes.shape[1], np.float32), nearest, distances
        )
        return nearest, distances

    def differences(self, rows: np.ndarray) -> np.ndarray:
        """For the first row, how far each input is from the nearest mode."""
        scaled = self.scale.apply(rows[:1])
        return np.abs(scaled[0] - self.modes[:, self.nearest(scaled)[0][0]])
