"""HTTP/1: request lines, whether credentials were sent, posted forms and status codes."""

from features.jit import Bytes, Record, helper
from features.octets import i64, mix, u8
from features.payload.phrases import HTTP_VERSION, INJECTION, phrases_in
from features.payload.session import HEADERS, NOTHING, REQUEST_LINE, count_login, count_paths
from features.payload.words import AGENT, CREDENTIALS, HOST, LANGUAGE, METHOD, SCHEME, UPLOADS, next_word

_STATUS_LINE = int.from_bytes(b"HTTP/1.")
_STATUS_BYTES = len("HTTP/1.1 200")
_UNAUTHORIZED = 401
_ZERO, _LOWER_CASE, _SPACE, _EQUALS, _QUOTE, _COLON, _BRACKET = b'0a =":['
_HEADER_INITIALS = tuple(b"ahu")
_MOZILLA = int.from_bytes(b"Mozilla/")


@helper
def status_code(line: Bytes, at: int) -> int:
    """The three digits at `at`, or 0."""
    code = 0
    for place in range(at, at + 3):
        if place >= len(line) or not 0 <= u8(line, place) - _ZERO <= 9:
            return 0
        code = 10 * code + u8(line, place) - _ZERO
    return code


@helper
def is_reply(chunk: Bytes) -> bool:
    return len(chunk) >= _STATUS_BYTES and i64(chunk, 0) >> 8 == _STATUS_LINE


@helper
def starts_with_method(line: Bytes) -> bool:
    return len(line) > 0 and u8(line, 0) < _LOWER_CASE and next_word(line[:12], 0)[0] & METHOD != 0


@helper
def is_request(line: Bytes, is_whole: bool) -> bool:
    return starts_with_method(line) and (not is_whole or phrases_in(line[-10:], False) & HTTP_VERSION != 0)


@helper
def read_reply(flow: Record, session: Record, chunk: Bytes) -> None:
    """A status line is seen only at the start of a segment, so that bodies need no scanning."""
    code = status_code(chunk, _STATUS_BYTES - 3)
    if code < 200:
        return
    flow["http_replies"] += 1
    flow["http_errors"] += code >= 400
    flow["new_http_errors"] += code >= 400
    if code < 400:
        flow["logged_in"] = 1
    elif code == _UNAUTHORIZED and session["headers"] & CREDENTIALS:
        awaited = session["awaits"]
        count_login(flow, session, False)
        session["awaits"] = awaited


@helper
def _inspect(flow: Record, session: Record, text: Bytes) -> None:
    """Each kind of finding counts once per request."""
    found = phrases_in(text, True) & ~session["request"]
    session["request"] |= found
    count_paths(flow, found)
    flow["http_injections"] += found & INJECTION != 0
    flow["new_http_injections"] += found & INJECTION != 0


@helper
def _read_header(flow: Record, session: Record, line: Bytes) -> None:
    header, end = next_word(line, 0)
    value = line[end + 1 :]
    if header & HOST and len(value):
        is_address = u8(value, 0) == _BRACKET or _is_numeric(value)
        flow["http_bare_host"] |= is_address
    # NTLM and Negotiate are refused once as part of a good login, so they do not count.
    has_password = header & CREDENTIALS and next_word(line, end)[0] & SCHEME
    claims_browser = header & AGENT and len(value) >= 8 and i64(value, 0) == _MOZILLA
    if has_password or claims_browser or header & LANGUAGE:
        session["headers"] |= header


@helper
def _is_numeric(text: Bytes) -> bool:
    letters = 0
    for at in range(len(text)):
        letters += u8(text, at) > _COLON
    return letters == 0


@helper
def read_client_line(flow: Record, session: Record, line: Bytes, is_whole: bool) -> None:
    if session["awaits"] == HEADERS:
        if len(line) == 0:
            session["awaits"], flow["http_unfinished"] = NOTHING, False
            flow["http_false_browser"] = session["headers"] & (AGENT | LANGUAGE) == AGENT
        elif u8(line, 0) | 0x20 in _HEADER_INITIALS:
            _read_header(flow, session, line)
        return
    if session["awaits"] == NOTHING and is_request(line, is_whole):
        flow["http_requests"] += 1
        flow["new_http_requests"] += 1
        flow["files_created"] += next_word(line, 0)[0] & UPLOADS != 0
        target = 0
        for at in range(len(line)):
            target = mix(target, u8(line, at))
        flow["new_http_paths"] += flow["http_requests"] > 1 and flow["http_target"] != target & 0xFFFFFFFF
        flow["http_target"], flow["http_unfinished"] = target & 0xFFFFFFFF, True
        session["awaits"], session["request"], session["headers"] = REQUEST_LINE, 0, 0
        session["is_form"] = False
    if session["awaits"] == REQUEST_LINE:
        _inspect(flow, session, line)
        session["awaits"] = HEADERS if is_whole else REQUEST_LINE
    elif session["is_form"] or _is_form(line):
        _inspect(flow, session, line)
        session["is_form"] = not is_whole  # a long form comes in pieces


@helper
def _is_form(line: Bytes) -> bool:
    """Starts with `name=`. Uploaded documents hold all sorts of text that is no attack."""
    for at in range(min(len(line), 40)):
        if u8(line, at) <= _SPACE or u8(line, at) in (_EQUALS, _QUOTE):
            return u8(line, at) == _EQUALS and at > 0
    return False
