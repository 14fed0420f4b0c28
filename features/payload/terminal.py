"""Telnet and plain shells, on any port. Either side may be the one that types."""

from features.jit import Bytes, Record, helper
from features.octets import u8
from features.payload import phrases, words
from features.payload.phrases import phrases_in
from features.payload.session import (
    ANSWER,
    NOTHING,
    SECRET,
    TERMINAL,
    UNDECIDED,
    USER_NAME,
    VERDICT,
    count_login,
    count_paths,
)
from features.payload.words import next_word

_SPACE, _DOLLAR, _HASH, _PERCENT, _GREATER, _SLASH, _LOWER_CASE = b" $#%>/a"
_SEPARATORS = tuple(b";|&")
_LONGEST_PROMPT = 120


@helper
def is_command(line: Bytes) -> bool:
    """Lower case only, since text protocols use the same words in capitals."""
    if len(line) == 0 or (u8(line, 0) < _LOWER_CASE and u8(line, 0) != _SLASH):
        return False
    end = 0
    while end < len(line) and u8(line, end) not in _SEPARATORS:
        end += 1
    return next_word(line[:end], 0)[0] & words.COMMAND != 0


@helper
def read_typed_line(flow: Record, session: Record, line: Bytes) -> None:
    if session["awaits"] == USER_NAME:
        session["user"], session["awaits"] = next_word(line, 0)[0], VERDICT if len(line) else NOTHING
        return
    if session["awaits"] == SECRET:
        session["awaits"] = VERDICT
        return
    if len(line) == 0:
        return
    marks = start = 0
    for at in range(len(line) + 1):
        if at == len(line) or u8(line, at) in _SEPARATORS:
            command, end = next_word(line[:at], start)
            if command & words.ELEVATES:
                command |= next_word(line[:at], end)[0]
            marks |= command
            start = at + 1
    found = phrases_in(line, False)
    count_paths(flow, found | (phrases.SYSTEM_PATH if marks & words.BUILDS else 0))
    redirects = found & phrases.REDIRECTS != 0 and not found & phrases.DISCARDS
    flow["files_created"] += marks & words.CREATES != 0 or redirects
    flow["su_attempted"] |= marks & words.ELEVATES != 0
    flow["shells"] += marks & words.SHELL_NAME != 0
    flow["root_actions"] += session["is_root"]
    if marks & words.COMMAND and session["awaits"] == NOTHING:
        session["awaits"] = ANSWER


@helper
def _count_shell(flow: Record, session: Record) -> None:
    flow["shells"] += not flow["logged_in"]
    if session["awaits"] == VERDICT or not flow["logged_in"]:
        count_login(flow, session, True)


@helper
def read_output_line(flow: Record, session: Record, line: Bytes) -> None:
    found = phrases_in(line, False)
    if session["awaits"] == ANSWER:
        session["awaits"] = NOTHING
        flow["shell_answers"] += not session["has_login"]
        _count_shell(flow, session)
    if found & phrases.LOGIN_REFUSED and session["awaits"] == VERDICT:
        count_login(flow, session, False)
    elif found & phrases.LOGIN_ACCEPTED and session["awaits"] == VERDICT:
        _count_shell(flow, session)
    elif flow["logged_in"]:
        flow["errors_shown"] += found & phrases.ERROR != 0
        if found & phrases.IS_ROOT:
            flow["root_shell"], session["is_root"] = 1, True


@helper
def _prompt_sign(line: Bytes, found: int, is_terminal: bool) -> int:
    """The sign that ends a shell's prompt, or 0. Text of unknown kind needs the space after it too."""
    has_space = u8(line, len(line) - 1) == _SPACE
    if len(line) == has_space:
        return 0
    sign = u8(line, len(line) - 1 - has_space)
    if len(line) > 1 + has_space and u8(line, len(line) - 2 - has_space) == sign == _HASH:
        return 0  # a banner's frame, or a progress bar
    if sign == _GREATER:
        return sign if is_terminal or found & phrases.WINDOWS_PATH else 0
    if sign in (_DOLLAR, _HASH):
        return sign if is_terminal or has_space else 0
    return sign if sign == _PERCENT and is_terminal and has_space else 0


@helper
def read_prompt(flow: Record, session: Record, direction: int, line: Bytes) -> bool:
    """Look at a line that its sender left unfinished. Returns whether it is a prompt."""
    if len(line) > _LONGEST_PROMPT:
        return False
    found = phrases_in(line, False)
    sign = _prompt_sign(line, found, session["kind"] != UNDECIDED)
    if found & (phrases.ASKS_USER | phrases.ASKS_PASSWORD) and not found & phrases.LOGIN_ACCEPTED:
        if found & phrases.ASKS_USER and session["awaits"] == VERDICT:  # a refusal, in whatever words
            count_login(flow, session, False)
        session["has_login"] |= not flow["logged_in"]
        session["awaits"] = USER_NAME if found & phrases.ASKS_USER else SECRET
    elif sign:
        is_news = session["awaits"] == ANSWER or not flow["logged_in"]
        flow["shell_answers"] += is_news and not session["has_login"]
        _count_shell(flow, session)
        session["awaits"], session["is_root"] = NOTHING, sign == _HASH
        flow["root_shell"] |= sign == _HASH
    else:
        return False
    session["kind"], session["client"] = TERMINAL, 1 - direction
    return True
