"""Single words that matter in a session: commands, protocol verbs and user names."""

import numpy as np

from features.jit import Bytes, helper
from features.octets import u8

(
    COMMAND, CREATES, BUILDS, ELEVATES, SHELL_NAME, METHOD, UPLOADS, USER, PASSWORD, AUTHENTICATES,
    IMAP_LOGIN, MAIL_HELLO, SITE, EXEC, HOST_USER, GUEST_USER, ACCEPTED, REFUSED, CREDENTIALS, SCHEME,
    HOST, AGENT, LANGUAGE, SECURITY, SENDER,
) = (1 << bit for bit in range(25))  # fmt: skip

_WORDS = {
    COMMAND: "ls id pwd whoami uname cat cd ps w who hostname ifconfig ip netstat ss env df du free top "
    "uptime find grep head tail less more rm chmod chown kill ping ssh history passwd dir ipconfig "
    "systeminfo tasklist net type del reg wmic sysinfo getuid echo export which crontab mount last",
    COMMAND | CREATES: "cp mv touch mkdir ln tee dd vi vim nano tar unzip copy",
    COMMAND | CREATES | BUILDS: "cc gcc g++ clang make wget curl tftp certutil",
    COMMAND | BUILDS: "nc ncat python python3 perl busybox nohup",
    COMMAND | ELEVATES: "su sudo doas pkexec",
    COMMAND | SHELL_NAME: "sh bash dash ash csh tcsh ksh zsh cmd cmd.exe powershell",
    METHOD: "get post head delete options patch connect trace propfind proppatch lock unlock",
    METHOD | UPLOADS: "put mkcol",
    UPLOADS: "stor stou appe mkd xmkd",
    USER: "user",
    PASSWORD: "pass",
    USER | PASSWORD: "apop",
    AUTHENTICATES: "auth",
    SECURITY: "tls ssl tls-c tls-p gssapi kerberos_v4",
    SENDER: "mail",
    IMAP_LOGIN: "login authenticate",
    MAIL_HELLO: "helo ehlo lhlo",
    SITE: "site",
    EXEC: "exec",
    HOST_USER: "root admin administrator adm",
    GUEST_USER: "guest anonymous ftp visitor",
    ACCEPTED: "ok +ok",
    REFUSED: "no bad -err",
    CREDENTIALS: "authorization:",
    SCHEME: "basic digest",
    HOST: "host:",
    AGENT: "user-agent:",
    LANGUAGE: "accept-language:",
}
_CELLS = 1024
_SPACE, _QUOTE, _SLASH = b' "/'
_FOLD_CASE = 0x20


@helper
def _digest(line: Bytes, start: int, end: int) -> int:
    digest = 1
    for at in range(start, end):
        digest = (digest * 131 + (u8(line, at) | _FOLD_CASE)) & 0xFFFFFFFFFFFF
    return digest


@helper
def _cell(table: np.ndarray, digest: int) -> int:
    cell = digest % _CELLS
    while table[cell, 0] and table[cell, 0] != digest:
        cell = (cell + 1) % _CELLS
    return cell


def _word_table() -> np.ndarray:
    table = np.zeros((_CELLS, 2), np.int64)
    for marks, words in _WORDS.items():
        for word in words.split():
            digest = _digest(np.frombuffer(word.encode(), np.uint8), 0, len(word))
            cell = _cell(table, digest)
            table[cell] = digest, table[cell, 1] | marks
    return table


_TABLE = _word_table()


@helper
def next_word(line: Bytes, at: int) -> tuple[int, int]:
    """The marks of the word at or after `at`, and where it ends. `/bin/sh` counts as `sh`."""
    while at < len(line) and u8(line, at) in (_SPACE, _QUOTE):
        at += 1
    start, is_path = at, at < len(line) and u8(line, at) == _SLASH
    while at < len(line) and u8(line, at) not in (_SPACE, _QUOTE):
        at += 1
        if is_path and u8(line, at - 1) == _SLASH:
            start = at
    return _TABLE[_cell(_TABLE, _digest(line, start, at)), 1], at
