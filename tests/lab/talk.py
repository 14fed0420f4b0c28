"""What the applications in a scene say. Attacks and their benign twins share these."""

import string
import struct

from tests.lab.scene import BACK, OUT, Opaque, Say

_WORDS = """mail www api cdn static images login shop news cloud video update time files docs assets
edge media metrics search maps chat store play account sync push config status events"""
WORDS = _WORDS.split()
HEX, BASE32 = "0123456789abcdef", "abcdefghijklmnopqrstuvwxyz234567"
BASE64 = string.ascii_letters + string.digits + "-_"
A, CNAME, NULL, PTR, MX, TXT, AAAA, SRV, HTTPS = 1, 5, 10, 12, 15, 16, 28, 33, 65
BROWSER = "User-Agent: Mozilla/5.0 (X11; Linux x86_64)\r\nAccept-Language: en\r\n"
FALSE_BROWSER = "User-Agent: Mozilla/5.0 (Windows NT 10.0)\r\n"
TOOL = "User-Agent: client/2.1\r\n"


def letters(scene, alphabet, count):
    return "".join(scene.random.choices(alphabet, k=count))


def domain(scene):
    return letters(scene, string.ascii_lowercase, scene.count(4, 14)) + scene.pick(
        ".com", ".net", ".org", ".co.uk"
    )


def path(scene):
    return (
        "/"
        + "/".join(scene.random.choices(WORDS, k=scene.count(1, 4)))
        + scene.pick("", ".html", ".png", ".js")
    )


def lookup(scene, name, kind=A, answer_size=None, pause=0.0):
    labels = b"".join(bytes([len(label)]) + label.encode("latin-1") for label in name.split("."))
    question = labels + struct.pack(">BHH", 0, kind, 1)
    query = scene.random.randbytes(2) + struct.pack(">HHHHH", 0x0100, 1, 0, 0, 0) + question
    answer = Opaque(len(query) + (answer_size or scene.count(16, 250)), query[:2] + b"\x81\x80")
    return [Say(OUT, query, pause), Say(BACK, answer)]


def request(scene, target, host, agent, status=200, size=None, body="", extra="", pause=0.0):
    host = f"[{host}]" if ":" in str(host) else host
    extra += f"Content-Length: {len(body)}\r\n" if body else ""
    text = f"{'POST' if body else 'GET'} {target} HTTP/1.1\r\nHost: {host}\r\n{agent}{extra}\r\n{body}"
    reply = f"HTTP/1.1 {status} X\r\nServer: lab\r\n\r\n".encode()
    return [Say(OUT, text.encode(), pause), Say(BACK, reply + b"." * (size or scene.count(100, 4000)))]


def rounds(scene, count, sent, received, pause=0.0, head=None):
    """Opaque requests and replies; `sent` and `received` are ranges of sizes."""
    extra = {} if head is None else {"head": head}
    for _ in range(count):
        yield Say(OUT, Opaque(scene.count(*sent), **extra), pause * scene.random.expovariate(1))
        yield Say(BACK, Opaque(scene.count(*received), **extra))


def tls(scene, count=1, sent=(80, 900), received=(150, 12_000), pause=0.0):
    hello = Opaque(scene.pick(240, 517, 517, 583, 1800), b"\x16\x03\x01\x02\0")
    opening = [
        Say(OUT, hello),
        Say(BACK, Opaque(scene.count(150, 5500))),
        Say(OUT, Opaque(scene.pick(64, 93, 126))),
    ]
    return [*opening, *rounds(scene, count, sent, received, pause)]


def ssh_greeting(scene):
    """The same for every connection of one client to one server."""
    client, server = Opaque(scene.count(21, 42), b"SSH-2.0-"), Opaque(scene.count(21, 42), b"SSH-2.0-")
    banners = [Say(OUT, client), Say(BACK, server)][:: scene.pick(1, -1)]
    sizes = [(OUT, 500, 1700), (BACK, 700, 1200), (OUT, 24, 1400), (BACK, 280, 1900), (OUT, 16, 17)]
    if scene.chance(0.4):  # as large as with post-quantum key exchange
        sizes[:4] = [(OUT, 1500, 1600), (BACK, 1050, 1150), (OUT, 1200, 1250), (BACK, 1400, 1600)]
    elif scene.chance(0.4):  # the group is agreed on first
        sizes[2:2] = [(OUT, 24, 24), (BACK, 150, 1050)]
    sizes[:2] = sizes[:2][:: scene.pick(1, -1)]
    sizes += [(OUT, 44, 68), (BACK, 44, 68)] + [(OUT, 60, 100), (BACK, 52, 100)] * scene.pick(0, 1, 1, 2)
    return banners + [Say(way, Opaque(scene.count(least, most))) for way, least, most in sizes]


def ssh_greetings(scene):
    """A function that gives each connection's greeting. Varied ones keep a model from memorising sizes."""
    same, varies = ssh_greeting(scene), scene.chance(0.5)
    return lambda: ssh_greeting(scene) if varies else same


def ssh_refusals(scene, count, wait, typing=0.0):
    for _ in range(count):
        yield Say(OUT, Opaque(scene.pick(84, 84, 100, 148)), typing)
        yield Say(BACK, Opaque(scene.pick(52, 68, 76, 84)), wait)


def ssh_session(scene, keys=0, output=(100, 5000)):
    says = [Say(OUT, Opaque(scene.count(84, 900))), Say(BACK, Opaque(28)), Say(OUT, Opaque(112))]
    says += [
        Say(BACK, Opaque(scene.count(44, 700))),
        Say(OUT, Opaque(scene.count(100, 460))),
        Say(BACK, Opaque(scene.count(72, 130))),
    ]
    says += rounds(scene, keys, (36, 37), (36, 90), 0.4)
    return [
        *says,
        Say(BACK, Opaque(scene.count(*output))),
        Say(OUT, Opaque(36)),
        Say(BACK, Opaque(scene.count(36, 200))),
    ]


def rdp_greeting(scene):
    says = [Say(OUT, Opaque(scene.count(19, 50), b"\x03\0\0")), Say(BACK, Opaque(19, b"\x03\0\0"))]
    says += [
        Say(OUT, Opaque(scene.count(100, 520), b"\x16\x03\x01")),
        Say(BACK, Opaque(scene.count(800, 1500))),
    ]
    return [*says, *rounds(scene, scene.pick(1, 2, 3), (80, 900), (50, 350))]


def plain_login(scene, port, verdicts, wait=0.0):
    """FTP, POP3, IMAP, SMTP or telnet, by the port, with one attempt for each verdict."""
    greeting, attempt, good, bad = {
        21: (
            "220 ready\r\n",
            ["USER {}\r\n", "331 password\r\n", "PASS {}\r\n"],
            "230 in\r\n",
            "530 Login incorrect\r\n",
        ),
        110: ("+OK ready\r\n", ["USER {}\r\n", "+OK\r\n", "PASS {}\r\n"], "+OK in\r\n", "-ERR no\r\n"),
        143: ("* OK ready\r\n", ["a1 LOGIN admin {}\r\n"], "a1 OK in\r\n", "a1 NO failed\r\n"),
        587: (
            "220 ready\r\n",
            ["EHLO a\r\n", "250 AUTH\r\n", "AUTH PLAIN {}\r\n"],
            "235 in\r\n",
            "535 no\r\n",
        ),
        23: (
            "\xff\xfd\x18login: ",
            ["{}\r\n", "Password: ", "{}\r\n"],
            "\r\n$ ",
            "\r\nLogin incorrect\r\nlogin: ",
        ),
    }[port]
    says = [Say(BACK, greeting.encode("latin-1"))]
    for is_accepted in verdicts:
        for number, line in enumerate(attempt):
            says.append(Say(number % 2, line.format(letters(scene, BASE32, scene.count(4, 10))).encode()))
        says.append(Say(BACK, (good if is_accepted else bad).encode(), 0 if is_accepted else wait))
    return says


def shell(typist, prompt=b"", pause=3.0):
    says = [Say(1 - typist, prompt)] if prompt else []
    for command, output in (
        (b"id", b"uid=0(root) gid=0(root)"),
        (b"uname -a", b"Linux"),
        (b"ls /tmp", b"a b"),
    ):
        says += [Say(typist, command + b"\n", pause), Say(1 - typist, output + b"\n" + prompt)]
    return says


def ping_payload(scene, size):
    """Returns a function that gives each echo's payload, in one of the usual styles."""
    style, fixed = (
        scene.pick("counting", "counting", "letters", "zeros", "fixed"),
        scene.random.randbytes(size),
    )
    if style == "counting":
        return lambda: (scene.random.randbytes(16) + bytes(at & 0xFF for at in range(16, size)))[:size]
    constant = {"letters": (b"abcdefghijklmnopqrstuvw" * 70)[:size], "zeros": bytes(size), "fixed": fixed}[
        style
    ]
    return lambda: constant
