"""A fixed-size hash table that hands out slots; its user keeps the values in arrays of its own.

Slot numbers and chain order depend only on the sequence of calls, never on the hash seed.
"""

from random import Random
from typing import NamedTuple, TypeAlias

import numpy as np

from features.jit import Integers, Records, helper, prefetch

Key: TypeAlias = tuple[int, int, int, int, int]
NO_SLOT = -1
_NO_CHAIN = -1
# The two chains as `recall` uses them. A table that never recalls may use them as it likes.
PROBATION, PROVEN = 0, 1

_ENTRY = np.dtype(
    [("key", "i8", 5), ("hash", "i8"), ("before", "i4"), ("after", "i4"), ("chain", "i4"), ("indexed", "i4")]
)
_STATE = np.dtype(
    [(name, "i8") for name in ("capacity", "size", "ever_used", "free", "evicted")]
    + [("chained", "i8", 2), ("salt", "i8", 10)]
)
BYTES_PER_SLOT = _ENTRY.itemsize + 24
_LOW = 0xFFFFFFFF


class KeyedTable(NamedTuple):
    cells: Integers  # open addressing: hash << 32 | slot + 1, or 0
    entries: Records  # one per slot, then the head of each chain
    state: Records


def keyed_table(capacity: int, seed: int | None = None) -> KeyedTable:
    entries = np.zeros(capacity + 2, _ENTRY)
    entries["before"][capacity:] = entries["after"][capacity:] = (capacity, capacity + 1)
    state = np.zeros(1, _STATE)
    state["capacity"], state["free"] = capacity, NO_SLOT
    random = Random(seed)
    state["salt"] = [random.getrandbits(32) for _ in range(10)]
    return KeyedTable(np.zeros(1 << (2 * capacity - 1).bit_length(), np.int64), entries, state)


@helper
def digest_of(table: KeyedTable, key: Key) -> int:
    """NH, a universal hash: without the salt, nobody can choose keys that collide."""
    salt = table.state[0]["salt"]
    total = 0
    for word in range(5):
        total += ((key[word] + salt[2 * word]) & _LOW) * (((key[word] >> 32) + salt[2 * word + 1]) & _LOW)
    # Masked, because the compiler takes the sum never to wrap, and plain Python must get the same hash.
    total = (total ^ ((total >> 32) & _LOW)) * 0x2545F4914F6CDD1D
    return (total >> 33) & 0x7FFFFFFF


@helper
def find(table: KeyedTable, key: Key) -> int:
    return find_digested(table, key, digest_of(table, key))


@helper
def find_digested(table: KeyedTable, key: Key, digest: int) -> int:
    mask = len(table.cells) - 1
    at = digest & mask
    while table.cells[at]:
        if table.cells[at] >> 32 == digest:
            slot = (table.cells[at] & _LOW) - 1
            held = table.entries[slot]["key"]
            differences = (held[0] ^ key[0]) | (held[1] ^ key[1]) | (held[2] ^ key[2])
            if not differences | (held[3] ^ key[3]) | (held[4] ^ key[4]):
                return slot
        at = (at + 1) & mask
    return NO_SLOT


@helper
def expect(table: KeyedTable, digest: int) -> None:
    """Start fetching the cell of a key that is about to be looked up."""
    prefetch(table.cells, digest & (len(table.cells) - 1))


@helper
def expect_removal(table: KeyedTable, slot: int) -> None:
    prefetch(table.cells, table.entries[slot]["hash"] & (len(table.cells) - 1))
    prefetch(table.entries, table.entries[slot]["after"])


@helper
def expect_rechaining(table: KeyedTable, slot: int) -> None:
    prefetch(table.entries, table.entries[slot]["before"])
    prefetch(table.entries, table.entries[slot]["after"])


@helper
def likely_slot(table: KeyedTable, digest: int) -> int:
    """A guess that reads no entry, good enough to prefetch by."""
    mask = len(table.cells) - 1
    first, second = table.cells[digest & mask], table.cells[(digest + 1) & mask]
    cell = first if first >> 32 == digest else second
    return (cell & _LOW) - 1 if cell >> 32 == digest else NO_SLOT


@helper
def is_full(table: KeyedTable) -> bool:
    return table.state[0]["size"] == table.state[0]["capacity"]


@helper
def insert(table: KeyedTable, key: Key) -> int:
    """Give a new key a slot. The table must not be full."""
    state = table.state[0]
    slot = np.int64(state["free"])
    if slot == NO_SLOT:
        # Fresh slots come last, so memory that was never needed is never touched.
        slot = state["ever_used"]
        state["ever_used"] += 1
    else:
        state["free"] = table.entries[slot]["after"]
    state["size"] += 1
    entry = table.entries[slot]
    for word in range(5):
        entry["key"][word] = key[word]
    entry["hash"], entry["chain"], entry["indexed"] = digest_of(table, key), _NO_CHAIN, 1
    mask = len(table.cells) - 1
    at = entry["hash"] & mask
    while table.cells[at]:
        at = (at + 1) & mask
    table.cells[at] = entry["hash"] << 32 | (slot + 1)
    return int(slot)


@helper
def forget_key(table: KeyedTable, slot: int) -> None:
    """Keep the slot, but let its key be inserted anew."""
    entry, cells = table.entries[slot], table.cells
    if not entry["indexed"]:
        return
    entry["indexed"] = 0
    mask = len(cells) - 1
    hole = entry["hash"] & mask
    while cells[hole] & _LOW != slot + 1:
        hole = (hole + 1) & mask
    # Later cells move back into the hole, so there are no tombstones to slow down a long run.
    at = (hole + 1) & mask
    while cells[at]:
        if (at - (cells[at] >> 32)) & mask >= (at - hole) & mask:
            cells[hole] = cells[at]
            hole = at
        at = (at + 1) & mask
    cells[hole] = 0


@helper
def unchain(table: KeyedTable, slot: int) -> None:
    entry = table.entries[slot]
    if entry["chain"] != _NO_CHAIN:
        table.entries[entry["before"]]["after"] = entry["after"]
        table.entries[entry["after"]]["before"] = entry["before"]
        table.state[0]["chained"][entry["chain"]] -= 1
        entry["chain"] = _NO_CHAIN


@helper
def append_to_chain(table: KeyedTable, slot: int, chain: int) -> None:
    unchain(table, slot)
    head = table.state[0]["capacity"] + chain
    entry, newest = table.entries[slot], table.entries[head]["before"]
    entry["before"], entry["after"], entry["chain"] = newest, head, chain
    table.entries[newest]["after"] = slot
    table.entries[head]["before"] = slot
    table.state[0]["chained"][chain] += 1


@helper
def chain_length(table: KeyedTable, chain: int) -> int:
    return table.state[0]["chained"][chain]


@helper
def oldest_in_chain(table: KeyedTable, chain: int) -> int:
    capacity = table.state[0]["capacity"]
    slot = int(np.int64(table.entries[capacity + chain]["after"]))
    return slot if slot < capacity else NO_SLOT


@helper
def remove(table: KeyedTable, slot: int) -> None:
    forget_key(table, slot)
    unchain(table, slot)
    state = table.state[0]
    table.entries[slot]["after"] = state["free"]
    state["free"] = slot
    state["size"] -= 1


@helper
def next_to_evict(table: KeyedTable) -> int:
    """Keys seen only once go first, so a flood of new keys cannot flush the ones that came back."""
    crowded = 4 * chain_length(table, PROBATION) >= table.state[0]["capacity"]
    return oldest_in_chain(table, PROBATION if crowded else PROVEN)


@helper
def recall(table: KeyedTable, key: Key) -> tuple[int, bool]:
    """Use the table as a cache: the key's slot, and whether it is new and its values are stale."""
    slot = find(table, key)
    is_new = slot == NO_SLOT
    if is_new:
        if is_full(table):
            remove(table, next_to_evict(table))
            table.state[0]["evicted"] += 1
            expect_removal(table, next_to_evict(table))
        slot = insert(table, key)
    append_to_chain(table, slot, PROBATION if is_new else PROVEN)
    return slot, is_new
