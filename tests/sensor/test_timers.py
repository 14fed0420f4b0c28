import numba
from hypothesis import given
from hypothesis import strategies as st

from sensor.timers import NEVER, move_timer, next_due, next_slot, start_timer, stop_timer, timers

START, MOVE, STOP = range(3)
SLOTS = 40


@numba.njit(boundscheck=True)
def step(pending, action, slot, due, order):
    if action == START:
        start_timer(pending, slot, due, order)
    elif action == MOVE:
        move_timer(pending, slot, due)
    else:
        stop_timer(pending, slot)
    return next_due(pending), next_slot(pending)


@given(st.lists(st.tuples(st.integers(0, SLOTS - 1), st.integers(0, 20), st.booleans()), min_size=60))
def test_timers_come_due_in_the_order_of_a_sorted_list(changes):
    pending, model = timers(SLOTS), {}

    def check(found):
        expected = sorted((due, order, slot) for slot, (due, order) in model.items())
        assert found == (expected[0][0], expected[0][2]) if model else found[0] == NEVER

    for order, (slot, due, stops) in enumerate(changes):
        action = START if slot not in model else STOP if stops else MOVE
        model[slot] = (due, order if action == START else model[slot][1])
        if action == STOP:
            del model[slot]
        check(step(pending, action, slot, due, order))
    for slot in sorted(model, key=model.get):
        del model[slot]
        check(step(pending, STOP, slot, 0, 0))
