"""Phrases that matter anywhere in a line, all found in one pass by an Aho-Corasick automaton."""

from collections import deque

import numpy as np

from features.jit import Bytes, helper
from features.octets import u8

(
    SYSTEM_PATH, ACCESS_FILE, ERROR, LOGIN_REFUSED, LOGIN_ACCEPTED, ASKS_USER, ASKS_PASSWORD, IS_ROOT,
    REDIRECTS, DISCARDS, INJECTION, HTTP_VERSION, WINDOWS_PATH,
) = (1 << bit for bit in range(13))  # fmt: skip

# A newline stands for the start or the end of the line. Case is ignored.
_PHRASES = {
    SYSTEM_PATH: ("/etc", "/root", "/boot", "/sbin/", "/bin/", "/proc/", "/var/log", "/var/spool", "/tmp/",
                  "/dev/shm", "/dev/tcp", "\n./", "system32", "cmd.exe"),
    ACCESS_FILE: ("/passwd", "/shadow", "/etc/group", "sudoers", ".rhosts", "hosts.equiv", "authorized_keys",
                  ".htpasswd", ".htaccess", "id_rsa"),
    ERROR: ("not found", "no such file", "permission denied", "not permitted", "is not recognized as"),
    LOGIN_REFUSED: ("login incorrect", "login failed", "login invalid", "authentication fail",
                    "access denied", "incorrect password", "password incorrect", "sorry, try again",
                    "su: sorry", "bad password"),
    LOGIN_ACCEPTED: ("last login",),
    ASKS_USER: ("login: \n", "login:\n", "username: \n", "username:\n", "user name: \n"),
    ASKS_PASSWORD: ("password: \n", "password:\n", "password for "),
    IS_ROOT: ("uid=0(", "\nroot\n", "nt authority\\system"),
    REDIRECTS: (">",),
    DISCARDS: (">/dev/null", "> /dev/null", ">&"),
    INJECTION: ("union select", "union all select", "union/*", "' or ", "' and ", "'or'", "') or ", "') and ",
                '" or "', " or 1=1", " and 1=1", " and 1=2", "' order by ", "'--", "' --", "'#", "sleep(",
                "benchmark(", "waitfor delay", "information_schema", "(select ", "extractvalue(",
                "<script>alert", "onerror=", "../../", "..\\..\\", "/etc/passwd", "${jndi:", ";cat ",
                ";wget ", ";curl ", "/bin/sh", "/bin/bash", "<?php"),
    HTTP_VERSION: (" http/1.",),
    WINDOWS_PATH: (":\\",),
}  # fmt: skip
_NEWLINE, _PERCENT, _PLUS, _SPACE = b"\n%+ "


def _automaton() -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The letter of each byte, the next state for a state and letter, and each state's marks."""
    letters = np.zeros(256, np.uint8)
    alphabet = sorted({letter for phrases in _PHRASES.values() for letter in "".join(phrases)})
    for number, letter in enumerate(alphabet, 1):
        letters[ord(letter)] = letters[ord(letter.upper())] = number
    children: list[dict[int, int]] = [{}]
    marks = [0]
    for mark, phrases in _PHRASES.items():
        for phrase in phrases:
            state = 0
            for number in letters[list(phrase.encode())].tolist():
                state = children[state].setdefault(number, len(children))
                if state == len(children):
                    children.append({})
                    marks.append(0)
            marks[state] |= mark
    moves = np.zeros((len(children), len(alphabet) + 1), np.int16)
    waiting = deque([(0, 0)])
    while waiting:
        state, fallback = waiting.popleft()
        moves[state] = moves[fallback]
        marks[state] |= marks[fallback]
        for number, child in children[state].items():
            waiting.append((child, int(moves[state, number])))
            moves[state, number] = child
    return letters, moves, np.array(marks, np.int16)


_LETTERS, _MOVES, _MARKS = _automaton()
_HEX = np.array(
    [int(chr(byte), 16) if chr(byte) in "0123456789abcdefABCDEF" else -256 for byte in range(256)]
)


@helper
def phrases_in(line: Bytes, is_url: bool) -> int:
    state, marks, at = _MOVES[0, _LETTERS[_NEWLINE]], 0, 0
    while at <= len(line):
        byte = u8(line, at) if at < len(line) else _NEWLINE
        if is_url and byte == _PLUS:
            byte = _SPACE
        elif is_url and byte == _PERCENT and at + 2 < len(line):
            escaped = 16 * _HEX[u8(line, at + 1)] + _HEX[u8(line, at + 2)]
            if escaped >= 0:
                byte, at = escaped, at + 2
        state = _MOVES[state, _LETTERS[byte]]
        marks |= _MARKS[state]
        at += 1
    return marks
