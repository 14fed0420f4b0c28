"""Plain-text sessions of our own. Each line is a segment: `>` from the client, `<` from the server."""

from features.columns.kdd import CONTENT
from tests.packets import Connection, row_of

PASSWORD = "Tr0ub4dor"
TLS = "\x16\x03\x01\x00\x20" + "\x9c" * 32
NEGOTIATION = ["<\xff\xfd\x18\xff\xfb\x01", ">\xff\xfb\x18\xff\xfa\x18\x00su\r\n/etc\xff\xf0"]
LOGIN = [*NEGOTIATION, "<login: ", ">ann\r\0", "<Password: ", f">{PASSWORD}\r\0", "<\r\nann@box:~$ "]
FTP_TRY = [">USER ann\r\n", "<331 Go on\r\n", f">PASS {PASSWORD}\r\n"]
SMTP_HELLO = ["<220 mx ESMTP\r\n", ">EHLO box\r\n", "<250-mx\r\n250 AUTH LOGIN PLAIN\r\n"]
POP_TRY = [">USER admin\r\n", "<+OK\r\n", f">PASS {PASSWORD}\r\n"]
SHELL = {"logged_in": 1, "num_shells": 1}


def keys(text):
    """One key per packet, each echoed."""
    echoes = {"\x7f": "\b \b", "\r": "\r\n", "\x03": "^C\r\n$ ", "\x15": "\r\x1b[K$ "}
    return [line for key in text for line in (f">{key}", f"<{echoes.get(key, key)}")]


def request(line, *headers, body=""):
    return ">" + "\r\n".join([f"{line} HTTP/1.1", "Host: shop.example", *headers, "", body])


def reply(code):
    return f"<HTTP/1.1 {code} Reason\r\nContent-Length: 0\r\n\r\n"


# The lines, and the content columns that are not 0.
SESSIONS = {
    "telnet options are not text": (LOGIN, SHELL),
    "telnet with one key per packet": (
        [*LOGIN, *keys("cat /etc/passwd\r"), "<root:x:0:0\r\n$ "], SHELL | {"hot": 1, "num_access_files": 1},
    ),
    "backspace mends a command": ([*LOGIN, *keys("sx\x7fu\r")], SHELL | {"su_attempted": 1}),
    "erased commands never ran": ([*LOGIN, *keys("su\x7f\x7fls\rcat /etc\x15cat /etc\x03ls\r")], SHELL),
    "an echoed hash is no root prompt": ([*LOGIN, *keys("ls # all\r"), "<$ "], SHELL),
    "a banner's frame is no root prompt": ([*LOGIN, ">cat motd\r\n", "<######", "<\r\n$ "], SHELL),
    "a coloured root prompt": (
        [*LOGIN, ">sudo -i\r\n", "<\x1b]0;root@box\a\x1b[31mroot@box\x1b[0m# ", ">ls\r\n"],
        SHELL | {"su_attempted": 1, "root_shell": 1, "num_root": 1},
    ),
    "a refused su": (
        [*LOGIN, ">su\r\n", "<Password: ", ">x\r\n", "<su: Authentication failure\r\n$ "],
        SHELL | {"su_attempted": 1, "num_failed_logins": 1},
    ),
    "a password is not a command": ([*LOGIN[:5], ">su /etc/shadow\r\n", "<$ "], SHELL),
    "a refusal in other words": (
        [*LOGIN[:-1], "<Nein\r\nlogin: ", ">\r\n", "<login: "], {"num_failed_logins": 1},
    ),
    "a shell that the client types in": (
        [">id\n", "<uid=0(root) gid=0(root)\n", ">touch /tmp/a\n", ">nope\n", "<sh: nope: not found\n"],
        SHELL | {"root_shell": 1, "num_root": 2, "hot": 1, "num_file_creations": 1, "num_compromised": 1},
    ),
    "a shell that the server types in": (["<whoami\n", ">www-data\n"], SHELL),
    "a Windows shell": ([">Microsoft Windows\r\n\r\nC:\\Users\\ann>", "<dir\n"], SHELL),
    "ftp guesses and then a login": (
        ["<220 Hi\r\n", *[*FTP_TRY, "<530 No\r\n"] * 2, *FTP_TRY, "<230-Hello\r\n230 In\r\n"],
        {"num_failed_logins": 2, "logged_in": 1},
    ),
    "ftp guesses sent ahead": (
        ["<220 Hi\r\n", ">" + "USER a\r\nPASS b\r\n" * 3, "<" + "331 Go on\r\n530 No\r\n" * 3],
        {"num_failed_logins": 3},
    ),
    "ftp refusals that are not of logins": (
        ["<220 Hi\r\n", ">AUTH TLS\r\n", "<530 Log in first\r\n", ">SYST\r\n", "<530 Log in first\r\n"], {},
    ),
    "an anonymous ftp upload": (
        ["<220 Hi\r\n", ">USER anonymous\r\n", "<230 In\r\n", ">STOR .rhosts\r\n", "<550 Denied\r\n"],
        {"logged_in": 1, "is_guest_login": 1, "num_file_creations": 1, "num_access_files": 1}
        | {"num_compromised": 1},
    ),
    "a mail whose text is not commands": (
        [*SMTP_HELLO, ">MAIL FROM:<a@b>\r\n", "<250 Ok\r\n", ">DATA\r\n", "<354 Go\r\n",
         ">STOR /etc/passwd\r\n.\r\n", "<250 Queued\r\n"],
        {"logged_in": 1},
    ),
    "a refused smtp login": (
        [*SMTP_HELLO, ">AUTH LOGIN\r\n", "<334 VXNlcg==\r\n", ">YW5u\r\n", "<334 UGFzcw==\r\n",
         f">{PASSWORD}\r\n", "<535 No\r\n"],
        {"num_failed_logins": 1},
    ),
    "a good smtp login": ([*SMTP_HELLO, f">AUTH PLAIN {PASSWORD}\r\n", "<235 Ok\r\n"], {"logged_in": 1}),
    "a refused pop3 login": (["<+OK Hi\r\n", *POP_TRY, "<-ERR No\r\n"], {"num_failed_logins": 1}),
    "a good pop3 login": (
        ["<+OK Hi\r\n", *POP_TRY, "<+OK In\r\n", ">RETR 9\r\n", "<-ERR None\r\n"],
        {"logged_in": 1, "is_host_login": 1, "num_root": 1},
    ),
    "imap logins": (
        ["<* OK Hi\r\n", f">a1 LOGIN guest {PASSWORD}\r\n", "<a1 NO Wrong\r\n",
         '>a2 login "guest" "x"\r\n', "<* CAPABILITY IDLE\r\na2 OK In\r\n"],
        {"num_failed_logins": 1, "logged_in": 1, "is_guest_login": 1},
    ),
    "a page is not scanned": ([request("GET /"), reply(200), "<root@box:/etc# "], {"logged_in": 1}),
    "an escaped path": ([request("GET /?f=%2Fetc%2fpasswd"), reply(404)], {"hot": 1, "num_access_files": 1}),
    "an http upload": ([request("PUT /a"), reply(201)], {"logged_in": 1, "num_file_creations": 1}),
    "http guesses until locked out": (
        [request("GET /"), reply(401),
         *[request("GET /", f"Authorization: Basic {PASSWORD}"), reply(401)] * 2,
         request("GET /"), reply(429)],
        {"num_failed_logins": 2},
    ),
    "a request after a short body": ([request("POST /", body="{}"), request("GET /etc")], {"hot": 1}),
    "a request after binary data": ([request("POST /", body="\xff\xfa"), request("GET /etc")], {"hot": 1}),
    "the end of a long form": ([request("POST /", body=f"a={'x' * 700}+%2Fetc%2F+and+more")], {"hot": 1}),
}  # fmt: skip


def session(lines, port=4000):
    return Connection(port).open().talk(*lines).close().packets


def content(row):
    return {column.name: row[column.name] for column in CONTENT if row[column.name]}


def outcome(packets):
    row = row_of(packets)
    return row["payload"], content(row)
