"""Algorithm 2, on sequences worked out by hand."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from features.flow import SECOND
from models.tiers import Tier
from sensor.risk.trends import Step, linked_rise, windowed_rise

SAFE, LOW, MODERATE, HIGH, CRITICAL, COMPROMISED = Tier
HOUR = 3600


def step(seconds, tier, attacker="a", victim="v"):
    return Step(seconds * SECOND, seconds * SECOND, tier, attackers=(attacker,), victims=(victim,))


@pytest.mark.parametrize(
    ("steps", "expected"),
    [
        ([step(0, LOW), step(9, MODERATE), step(20, HIGH)], [LOW, MODERATE, HIGH]),
        ([step(0, LOW), step(9, MODERATE)], []),
        ([step(0, MODERATE), step(9, CRITICAL)], [SAFE, MODERATE, CRITICAL]),
        ([step(0, COMPROMISED)], []),
        ([step(0, HIGH), step(9, HIGH)], []),
        ([step(0, CRITICAL), step(9, HIGH)], []),
        ([step(0, LOW), step(5, COMPROMISED), step(9, MODERATE), step(20, HIGH)], [LOW, MODERATE, HIGH]),
        ([step(0, MODERATE), step(24 * HOUR, HIGH)], [SAFE, MODERATE, HIGH]),
        ([step(0, MODERATE), step(24 * HOUR + 1, HIGH)], []),
        ([step(0, MODERATE, "a"), step(9, HIGH, "b")], []),
        ([step(0, MODERATE, "a", "v"), step(9, HIGH, "v", "w")], [SAFE, MODERATE, HIGH]),
        ([step(0, MODERATE, "a", "v"), step(9, HIGH, "w", "a")], []),
    ],
)
def test_linked_rises(steps, expected):
    assert [found.tier for found in linked_rise(steps[:-1], steps[-1])] == expected


@given(
    st.lists(
        st.tuples(st.sampled_from(list(Tier)[1:]), st.sampled_from("abc"), st.sampled_from("abc")), min_size=1
    )
)
def test_a_rise_is_strict_in_order_and_ends_with_the_latest_step(choices):
    steps = [step(number, *choice) for number, choice in enumerate(choices)]
    rise = linked_rise(steps[:-1], steps[-1])
    assert not rise or (len(rise) >= 3 and rise[-1] == steps[-1])
    assert [found.tier for found in rise] == sorted({found.tier for found in rise})
    assert [found.time_us for found in rise] == sorted(found.time_us for found in rise)


@pytest.mark.parametrize(
    ("steps", "expected"),
    [
        ([step(610, LOW), step(670, MODERATE), step(730, HIGH)], [LOW, MODERATE, HIGH]),
        ([step(670, LOW), step(730, MODERATE)], [SAFE, LOW, MODERATE]),
        ([step(610, LOW), step(730, MODERATE)], []),
        ([step(721, LOW), step(725, MODERATE), step(730, HIGH)], []),
        ([step(10, LOW), step(670, MODERATE), step(730, HIGH)], [LOW, MODERATE, HIGH]),
    ],
)
def test_the_papers_three_consecutive_windows(steps, expected):
    assert [found.tier for found in windowed_rise(steps[:-1], steps[-1], 60 * SECOND)] == expected
