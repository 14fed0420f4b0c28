"""Capture filters. libpcap compiles them, and this one interpreter runs them, live and on files alike.

Unless the expression says `vlan`, it sees Ethernet frames without their tags. Frames of any other
link type are seen from their IP header on.
"""

import logging
import re

import numpy as np

from features.jit import Bytes, Integers, Records, helper, kernel
from features.octets import u8, u16
from sensor.capture.frames import LINK_ETHERNET, LINK_FILTERED, LINK_RAW, FrameBatch
from sensor.decode.links import NO_LAYER, VLAN_TAGS, find_ip, first_layer
from sensor.decode.packet import DECODED
from sensor.errors import SensorError, UsageError

_INSTRUCTION = np.dtype([("code", "i8"), ("if_true", "i8"), ("if_false", "i8"), ("constant", "i8")])
_LOAD, _LOAD_INDEX, _STORE, _STORE_INDEX, _COMPUTE, _JUMP, _RETURN, _MOVE = range(8)
_IMMEDIATE, _ABSOLUTE, _INDEXED, _MEMORY, _LENGTH, _HEADER_LENGTH = range(0, 0xC0, 0x20)
_WORD = 0xFFFFFFFF
_TYPE_AT = 12  # where an Ethernet frame's tags begin
_MOST_STEPS = 1 << 16  # `protochain` jumps backwards


def compile_program(expression: str, link: int) -> Records:
    logging.getLogger("scapy").setLevel(logging.CRITICAL)
    from scapy.arch.common import compile_filter, free_filter
    from scapy.error import Scapy_Exception

    try:
        compiled = compile_filter(expression, linktype=link)
    except ImportError:
        raise SensorError("a filter needs libpcap; on Debian, install libpcap0.8") from None
    except Scapy_Exception as error:
        where = "" if link == LINK_ETHERNET else " on frames without an Ethernet header"
        cause = str(error).partition(f"{expression!r} (")[2].removesuffix(")") or error
        raise UsageError(f"the filter '{expression}' cannot be used{where}: {cause}") from None
    steps = [(step.code, step.jt, step.jf, step.k & _WORD) for step in compiled.bf_insns[: compiled.bf_len]]
    free_filter(compiled)
    return np.array(steps, _INSTRUCTION)


@helper
def _load(frame: Bytes, tags: int, at: int, size: int) -> int:
    """-1 past the end of the frame."""
    value = 0
    for index in range(at, at + size):
        place = index + tags if index >= _TYPE_AT else index
        if place >= len(frame):
            return -1
        value = value << 8 | u8(frame, place)
    return value


@helper
def _compute(operation: int, left: int, right: int) -> int:
    """-1 for a division by zero."""
    if operation in (3, 9):
        return -1 if right == 0 else left // right if operation == 3 else left % right
    shift = min(right, 32)
    results = (
        left + right, left - right, left * right, 0, left | right, left & right, left << shift,
        left >> shift, -left, 0, left ^ right,
    )  # fmt: skip
    return results[operation] & _WORD


@helper
def _accepts(program: Records, frame: Bytes, length: int, tags: int, memory: Integers) -> bool:
    accumulator = index = at = 0
    for _ in range(_MOST_STEPS):
        step = program[at]
        at += 1
        code, constant = step["code"], step["constant"]
        kind, mode, operand = code & 7, code & 0xE0, index if code & 8 else constant
        if kind in (_LOAD, _LOAD_INDEX):
            if mode in (_ABSOLUTE, _INDEXED, _HEADER_LENGTH):
                value = _load(frame, tags, constant + index * (mode == _INDEXED), 4 >> ((code >> 3) & 3))
                if value < 0:
                    return False
                value = 4 * (value & 0xF) if mode == _HEADER_LENGTH else value
            else:
                value = constant if mode == _IMMEDIATE else memory[constant] if mode == _MEMORY else length
            accumulator, index = (value, index) if kind == _LOAD else (accumulator, value)
        elif kind in (_STORE, _STORE_INDEX):
            memory[constant] = accumulator if kind == _STORE else index
        elif kind == _COMPUTE:
            accumulator = _compute(code >> 4, accumulator, operand)
            if accumulator < 0:
                return False
        elif kind == _JUMP and code >> 4 == 0:
            at = (at + constant) & _WORD
        elif kind == _JUMP:
            tests = (accumulator == operand, accumulator > operand, accumulator >= operand)
            holds = tests[(code >> 4) - 1] if code >> 4 < 4 else accumulator & operand != 0
            at += step["if_true"] if holds else step["if_false"]
        elif kind == _RETURN:
            return (accumulator if code & 0x10 else constant) != 0
        else:
            accumulator = index = index if code & 0x80 else accumulator
    return False


@kernel
def _apply(
    data: Bytes, frames: Records, ethernet: Records, raw_ip: Records, hides_tags: bool, memory: Integers
) -> None:
    for frame in frames:
        content, layer = data[frame["start"] : frame["start"] + frame["captured"]], first_layer(frame["link"])
        if layer == NO_LAYER:
            continue
        program, outcome, at, tags = ethernet, DECODED, 0, 0
        if frame["link"] == LINK_ETHERNET:
            while hides_tags and tags + 14 <= len(content) and u16(content, _TYPE_AT + tags) in VLAN_TAGS:
                tags += 4
        else:
            program = raw_ip
            outcome, at, _ = find_ip(content, 0, layer)
        length = frame["length"] - at - tags
        if outcome == DECODED and not _accepts(program, content[at:], length, tags, memory):
            frame["link"] = LINK_FILTERED


class Filter:
    def __init__(self, expression: str) -> None:
        self._expression = expression
        self._hides_tags = not re.search(r"\bvlan\b", expression)
        self._ethernet = compile_program(expression, LINK_ETHERNET)
        # Compiled when needed, since `ether host` and the like are errors there.
        self._raw_ip = self._ethernet[:0]
        self._memory = np.zeros(16, np.int64)

    def apply(self, batch: FrameBatch) -> None:
        """Mark the frames that do not match."""
        links = batch.frames["link"]
        if not len(self._raw_ip) and ((links != LINK_ETHERNET) & (links >= 0)).any():
            self._raw_ip = compile_program(self._expression, LINK_RAW)
        _apply(batch.data, batch.frames, self._ethernet, self._raw_ip, self._hides_tags, self._memory)
