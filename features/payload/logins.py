"""FTP, SMTP, POP3 and IMAP. Their lines tell themselves apart, so one reader serves all four."""

from features.flow import NEITHER
from features.jit import Bytes, Record, helper
from features.octets import u8
from features.payload import words
from features.payload.http import status_code
from features.payload.phrases import phrases_in
from features.payload.session import (
    ANSWER,
    FINISHED,
    MAIL_BODY,
    NOTHING,
    SECRET,
    VERDICT,
    count_login,
    count_paths,
)
from features.payload.words import next_word

_READY, _FTP_LOGGED_IN, _SMTP_LOGGED_IN, _DONE, _SMTP_CHALLENGE, _SEND_MAIL = 220, 230, 235, 250, 334, 354
_WANTS_PASSWORD, _FTP_REFUSED, _SMTP_REFUSED, _UNAVAILABLE = 331, 530, 535, 550
_STAR, _PLUS, _DASH, _DOT, _SPACE = b"*+-. "


@helper
def client_of(line: Bytes, direction: int) -> int:
    """Which side is the client, if this line opens one of the four protocols."""
    first, end = next_word(line, 0)
    is_status = len(line) > 0 and u8(line, 0) in (_PLUS, _STAR)
    if status_code(line, 0) == _READY and (len(line) == 3 or u8(line, 3) in (_SPACE, _DASH)):
        return 1 - direction
    if is_status and (first | next_word(line, end)[0]) & words.ACCEPTED:
        return 1 - direction
    return direction if first & (words.USER | words.MAIL_HELLO) and end < len(line) else NEITHER


@helper
def read_command(flow: Record, session: Record, line: Bytes) -> None:
    session["client_spoke"] = True
    if session["awaits"] == MAIL_BODY:
        if len(line) == 1 and u8(line, 0) == _DOT:
            session["awaits"] = NOTHING
        return
    if session["awaits"] == SECRET:
        session["awaits"] = VERDICT
        return
    verb, end = next_word(line, 0)
    argument, end = next_word(line, end)
    if verb & (words.USER | words.PASSWORD):
        session["awaits"] = VERDICT
        session["user"] = argument if verb & words.USER else session["user"]
        # POP3 answers the name with +OK too, and that is no verdict.
        session["early_replies"] += not verb & words.PASSWORD
    elif verb & words.AUTHENTICATES:
        # Without a mechanism it only asks for the list of them. FTP servers without TLS answer 530.
        is_login = len(line) > len("AUTH ") and not argument & words.SECURITY
        session["awaits"] = VERDICT if is_login else NOTHING
    elif argument & words.IMAP_LOGIN and not verb:
        session["awaits"], session["user"] = VERDICT, next_word(line, end)[0]
    elif verb & words.MAIL_HELLO:
        session["is_smtp"] = True
    elif verb & words.SENDER:
        session["awaits"] = ANSWER
    elif not session["is_smtp"]:
        flow["files_created"] += verb & words.UPLOADS != 0
        flow["outbound_commands"] += verb & words.SITE != 0 and argument & words.EXEC != 0
        count_paths(flow, phrases_in(line, False))


@helper
def _read_numbered_reply(flow: Record, session: Record, code: int) -> None:
    if code in (_FTP_LOGGED_IN, _SMTP_LOGGED_IN):
        count_login(flow, session, True)
    elif code == _SMTP_REFUSED or (code == _FTP_REFUSED and not session["is_smtp"]):
        # 530 also answers any command that is sent before logging in.
        if session["awaits"] == VERDICT or not session["client_spoke"]:
            count_login(flow, session, False)
    elif code in (_SEND_MAIL, _SMTP_CHALLENGE):
        session["awaits"] = MAIL_BODY if code == _SEND_MAIL else SECRET
    elif code == _WANTS_PASSWORD:  # the client may have sent several tries ahead
        session["awaits"] = VERDICT
    elif code == _DONE and session["awaits"] == ANSWER:  # anybody's greeting gets a 250, so only mail counts
        flow["logged_in"], session["awaits"] = 1, NOTHING
    elif code == _UNAVAILABLE and not session["is_smtp"]:
        flow["errors_shown"] += 1
    elif code >= 500:
        session["awaits"] = NOTHING


@helper
def read_server_line(flow: Record, session: Record, line: Bytes) -> None:
    code = status_code(line, 0)
    if code and (len(line) == 3 or u8(line, 3) == _SPACE):
        _read_numbered_reply(flow, session, code)
    elif not code and session["awaits"] == VERDICT and u8(line, 0) != _STAR:
        verdict, end = next_word(line, 0)
        if u8(line, 0) not in (_PLUS, _DASH):  # IMAP puts a tag first
            verdict = next_word(line, end)[0]
        if verdict & (words.ACCEPTED | words.REFUSED):
            if session["early_replies"]:
                session["early_replies"] -= 1
            else:
                count_login(flow, session, verdict & words.ACCEPTED != 0)
                # All that follows a mailbox's login is mail.
                session["kind"] = FINISHED if flow["logged_in"] else session["kind"]
