"""Put a direction's bytes together into lines as a terminal would show them, and route each line."""

import numpy as np

from features.flow import NEITHER
from features.jit import Bytes, Record, Records, bulky_helper, helper
from features.octets import copy_bytes, u8
from features.payload import http, logins, terminal
from features.payload.session import HTTP, LINE_BYTES, MAIL_OR_FTP, NOTHING, TERMINAL, UNDECIDED

_TEXT, _AFTER_RETURN, _TELNET, _OPTION, _SUBOPTION, _SUBOPTION_TELNET, _ESCAPE, _CONTROL, _TITLE = range(9)
TELNET_COMMAND, _SUBOPTION_START, _SUBOPTION_END, FIRST_NEGOTIATION = 255, 250, 240, 251
_INTERRUPT, _BACKSPACE, _TAB, _NEWLINE, _RETURN, _KILL_LINE, _ESC, _DELETE = b"\x03\b\t\n\r\x15\x1b\x7f"
_SPACE, _OPEN_BRACKET, _CLOSE_BRACKET = b" []"
# A person's command or a shell's prompt is short; a piece of a document fills its segment.
_SHORT_CHUNK = 400


@helper
def _next_mode(mode: int, byte: int) -> int:
    """Step through telnet's commands and a terminal's escape sequences, none of which is text."""
    if mode == _TELNET:
        if byte == _SUBOPTION_START:
            return _SUBOPTION
        return _OPTION if FIRST_NEGOTIATION <= byte < TELNET_COMMAND else _TEXT
    if mode == _SUBOPTION:
        return _SUBOPTION_TELNET if byte == TELNET_COMMAND else _SUBOPTION
    if mode == _SUBOPTION_TELNET:
        return _TEXT if byte == _SUBOPTION_END else _SUBOPTION
    if mode == _ESCAPE:
        return _CONTROL if byte == _OPEN_BRACKET else _TITLE if byte == _CLOSE_BRACKET else _TEXT
    if mode == _CONTROL:
        return _CONTROL if _SPACE <= byte < 0x40 else _TEXT
    if mode == _TITLE:
        return _ESCAPE if byte == _ESC else _TITLE if byte >= _SPACE else _TEXT
    return _TEXT


@helper
def _is_plain(byte: int) -> bool:
    return (byte >= _SPACE) & (byte != _DELETE) & (byte != TELNET_COMMAND)


@helper
def _plain_length(chunk: Bytes, at: int, most: int) -> int:
    count = 0
    while count < most and _is_plain(u8(chunk, at + count)):
        count += 1
    return count


@helper
def _next_line(stream: Record, line: Bytes, chunk: Bytes, at: int) -> tuple[int, bool]:
    """Add to the line until it ends or is full. Returns how far that was, and whether it ended."""
    length, mode, has_ended = int(np.int64(stream["line"])), int(np.int64(stream["mode"])), False
    while at < len(chunk) and not has_ended:
        byte = u8(chunk, at)
        if length == LINE_BYTES and byte not in (_RETURN, _NEWLINE):
            break
        at += 1
        if mode > _AFTER_RETURN:
            mode = _next_mode(mode, byte)
        elif _is_plain(byte):
            count = _plain_length(chunk, at - 1, min(len(chunk) - at + 1, LINE_BYTES - length))
            copy_bytes(chunk, at - 1, line, length, count)
            at, length, mode = at + count - 1, length + count, _TEXT
        elif byte in (_RETURN, _NEWLINE):
            has_ended = byte == _RETURN or mode == _TEXT
            mode = _AFTER_RETURN if byte == _RETURN else _TEXT
        else:
            mode = _TELNET if byte == TELNET_COMMAND else _ESCAPE if byte == _ESC else _TEXT
            if byte == _TAB:
                line[length] = _SPACE
                length += 1
            elif byte in (_BACKSPACE, _DELETE):
                length = max(length - 1, 0)
            elif byte in (_KILL_LINE, _INTERRUPT):
                length = 0
    stream["line"], stream["mode"] = length, mode
    return at, has_ended


@helper
def _recognise(session: Record, direction: int, line: Bytes, is_whole: bool, is_short: bool) -> None:
    if http.is_request(line, is_whole):
        session["kind"], session["client"] = HTTP, direction
    elif is_short and terminal.is_command(line):
        session["kind"], session["client"] = TERMINAL, direction
    elif is_short:
        session["client"] = logins.client_of(line, direction)
        session["kind"] = UNDECIDED if session["client"] == NEITHER else MAIL_OR_FTP


@helper
def _route(flow: Record, session: Record, direction: int, line: Bytes, is_whole: bool) -> None:
    kind, is_client = session["kind"], direction == session["client"]
    if kind == HTTP and is_client:
        http.read_client_line(flow, session, line, is_whole)
    elif kind == TERMINAL and is_client:
        terminal.read_typed_line(flow, session, line)
    elif kind == MAIL_OR_FTP and is_client:
        logins.read_command(flow, session, line)
    elif kind == TERMINAL and len(line):
        terminal.read_output_line(flow, session, line)
    elif kind == MAIL_OR_FTP and len(line):
        logins.read_server_line(flow, session, line)


@helper
def _is_echo(streams: Records, lines: Bytes, direction: int) -> bool:
    """Whether this side's unfinished line ends with the key that the other has just typed."""
    shown, typed = streams[direction]["line"], streams[1 - direction]["line"]
    return typed > 0 and lines[direction, shown - 1] == lines[1 - direction, typed - 1]


@bulky_helper
def read_chunk(
    flow: Record, session: Record, streams: Records, direction: int, lines: Bytes, chunk: Bytes
) -> None:
    """Read the next bytes of one direction."""
    stream, line = streams[direction], lines[direction]
    if session["kind"] in (UNDECIDED, HTTP) and http.is_reply(chunk):
        session["kind"], session["client"] = HTTP, 1 - direction
        session["scanned"] += 16
        http.read_reply(flow, session, chunk)
    if session["kind"] == HTTP and direction != session["client"]:
        return
    if session["kind"] == HTTP and session["awaits"] == NOTHING and http.starts_with_method(chunk):
        stream["line"], stream["mode"] = 0, _TEXT  # what is left of a body is no part of this request
    session["scanned"] += len(chunk)
    # A long greeting comes at the very start, where a document's middle is less likely.
    is_short = len(chunk) <= _SHORT_CHUNK
    at = 0
    while at < len(chunk):
        is_first_line = session["scanned"] == len(chunk) and at == 0
        at, has_ended = _next_line(stream, line, chunk, at)
        text = line[: stream["line"]]
        # A posted form ends without a newline.
        is_body = session["kind"] == HTTP and session["awaits"] == NOTHING and len(text) > 8
        if has_ended or len(text) == LINE_BYTES or (is_body and not http.starts_with_method(text)):
            if session["kind"] == UNDECIDED:
                _recognise(session, direction, text, has_ended, is_short or is_first_line)
            _route(flow, session, direction, text, has_ended)
            stream["line"] = 0
    is_output = session["kind"] == TERMINAL and direction != session["client"]
    if stream["line"] and (is_output or (session["kind"] == UNDECIDED and is_short)):
        text = line[: stream["line"]]
        if not _is_echo(streams, lines, direction) and terminal.read_prompt(flow, session, direction, text):
            stream["line"] = 0
    if session["kind"] == TERMINAL:
        flow["typist"] = session["client"]
