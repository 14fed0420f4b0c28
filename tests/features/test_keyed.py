import numba
from hypothesis import given
from hypothesis import strategies as st

from features.keyed import NO_SLOT, digest_of, find, forget_key, insert, is_full, keyed_table, recall, remove

FIND, INSERT, REMOVE, FORGET, RECALL = range(5)
WORDS = st.sampled_from([0, 1, -1, 1 << 32, 2**63 - 1, -(2**63)])
KEYS = st.lists(st.tuples(*[WORDS] * 5), min_size=24, max_size=24, unique=True)


# The hash relies on 64-bit wrap-around, which only compiled code has.
@numba.njit(boundscheck=True)
def step(table, action, key, slot):
    if action == INSERT:
        return insert(table, key)
    if action == RECALL:
        return int(recall(table, key)[1])
    if action == REMOVE:
        remove(table, slot)
    elif action == FORGET:
        forget_key(table, slot)
    return find(table, key)


@given(
    KEYS,
    st.lists(st.tuples(st.integers(0, 23), st.booleans()), min_size=60),
    st.integers(1, 16),
    st.integers(),
)
def test_the_table_behaves_like_a_dictionary(keys, changes, capacity, seed):
    table, model, forgotten = keyed_table(capacity, seed), {}, []
    for place, forgets in changes:
        key = keys[place]
        if key in model:
            forgotten += [model[key]] * forgets
            step(table, FORGET if forgets else REMOVE, key, model.pop(key))
        elif not is_full(table):
            model[key] = step(table, INSERT, key, 0)
        elif forgotten:
            step(table, REMOVE, key, forgotten.pop())
        taken = [*model.values(), *forgotten]
        assert len(set(taken) & set(range(capacity))) == len(taken)
        assert is_full(table) == (len(taken) == capacity)
        assert [step(table, FIND, key, 0) for key in keys] == [model.get(key, NO_SLOT) for key in keys]


@given(st.lists(st.integers(0, 30), min_size=60), st.integers(1, 16), st.integers())
def test_as_a_cache_it_evicts_like_two_lists(numbers, capacity, seed):
    table, once, again = keyed_table(capacity, seed), [], []
    for number in numbers:
        is_new = number not in once + again
        assert step(table, RECALL, (number, 0, 0, 0, 0), 0) == is_new
        if not is_new:
            (once if number in once else again).remove(number)
        elif len(once + again) == capacity:
            (once if 4 * len(once) >= capacity else again).pop(0)
        (once if is_new else again).append(number)


def test_a_flood_of_new_keys_does_not_flush_one_that_came_back():
    table = keyed_table(8, 0)
    news = [step(table, RECALL, (number, 0, 0, 0, 0), 0) for number in (0, 0, *range(1, 1000), 0)]
    assert (news[0], news[1], news[-1]) == (True, False, False)


@numba.njit
def crowd(known, table):
    """Insert keys that all want one cell of `known`. Returns the longest run of cells that they make."""
    word = 0
    while not is_full(table):
        word += 1
        if digest_of(known, (0, word, 0, 0, 0)) & (len(known.cells) - 1) == 0:
            insert(table, (0, word, 0, 0, 0))
    longest = run = 0
    for cell in table.cells:
        run = run + 1 if cell else 0
        longest = max(longest, run)
    return longest


def test_keys_crafted_against_one_table_spread_out_in_the_next():
    known = keyed_table(1000)
    assert crowd(known, known) == 1000
    assert crowd(known, keyed_table(1000)) < 200
