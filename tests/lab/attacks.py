"""The shapes that attacks leave on the wire. Each takes a scene, a time, an attacker and a victim.

Nothing here could harm a host: these are packet sizes and timings, written to files.
"""

from features.protocols import ACK, FIN, PSH, RST, SYN, URG
from tests.lab import talk
from tests.lab.scene import BACK, OUT, Opaque, Say

_COMMON_PORTS = (21, 22, 23, 25, 53, 80, 110, 111, 135, 139, 143, 443, 445, 993, 1723, 3306, 3389, 5900, 8080)
_ENDS = ("fin", "server_fin", "reset", "server_reset")
_BINARY = b"\0\0\x01\x02"


def _probe_gap(scene):
    return scene.scale(2, 40) if scene.chance(0.2) else scene.scale(0.00005, 0.5)


def _probe(scene, time, attacker, target, port, style, is_there, source_port):
    """`is_there` is True for an open port, False for a closed one and None for silence."""
    if style == "ping":
        payload = bytes(scene.subnet.packed[-2] % 3 * 28)
        scene.echo(time, attacker, target, payload, None if is_there is None else payload)
    elif style == "udp":
        says = [Say(OUT, Opaque(scene.pick(0, 0, 0, 40), _BINARY)), Say(BACK, Opaque(60, _BINARY))]
        scene.exchange(time, attacker, target, port, says[: 1 + bool(is_there)], 0.001, source_port)
        if is_there is False and scene.chance(0.3):
            scene.unreachable(time + 0.001, target, attacker)
    elif style == "connect" and is_there:
        scene.connect(time, attacker, target, port, end=scene.pick("reset", "fin"), delay=0.001)
    else:
        flags = {"syn": SYN, "connect": SYN, "fin": FIN, "null": 0, "xmas": FIN | PSH | URG, "ack": ACK}[
            style
        ]
        accepted = SYN | ACK if flags == SYN else RST if flags == ACK else None
        answer = None if is_there is None else accepted if is_there else RST | ACK
        repeats = (1,) if style == "connect" and not answer and source_port else ()
        own_port = None if style == "connect" else source_port
        ports = scene.knock(
            time, attacker, target, port, flags=flags, answer=answer, repeats=repeats, source_port=own_port
        )
        if answer == SYN | ACK:
            scene.segment(time + 0.002, attacker, target, ports, RST)


def _try(scene, time, attacker, target, ports, style, is_there, source_port, passes):
    """Silence is probed again, from the next source port."""
    for again in range(passes if is_there is None else 1):
        own_port = source_port and source_port + again
        for port in ports:
            _probe(scene, time + again * 1.1, attacker, target, port, style, is_there, own_port)


def host_sweep(scene, time, attacker, victim, gap=None):
    style, gap = scene.pick("ping", "ping", "syn", "syn", "connect", "ack", "udp"), gap or _probe_gap(scene)
    if style in ("syn", "connect") and scene.chance(0.35):  # a worm, at random across the Internet
        targets, gap = [scene.outside() for _ in range(scene.count(150, 800))], min(gap, 0.5)
        ports, alive = [scene.pick(22, 23, 445, 2323, 3389, 5555, 7547)], scene.scale(0.001, 0.1)
    else:
        first = victim - int(victim) % 256
        targets = [first + offset for offset in range(1, scene.pick(64, 128, 255, 255, 600))]
        targets = (
            scene.random.sample(targets, len(targets) // scene.pick(1, 1, 2))
            if scene.chance(0.5)
            else targets
        )
        ports, alive = (
            scene.random.sample((*_COMMON_PORTS, 80, 443, 161, 40125), scene.pick(1, 1, 1, 2)),
            scene.scale(0.005, 0.35),
        )
    source_port, passes, end = scene.pick(None, scene.port()), scene.pick(1, 1, 2), time
    for end, target in zip(scene.times(time, len(targets), gap, scene.pick(None, 0.1)), targets, strict=True):
        is_there = scene.chance(0.5) if scene.chance(alive) else None
        _try(scene, end, attacker, target, ports, style, is_there, source_port, passes)
    scene.label("host_sweep", [attacker], [], time, end + 2)
    return end


def port_scan(scene, time, attacker, victim, gap=None):
    style, gap = (
        scene.pick("syn", "syn", "syn", "connect", "connect", "fin", "null", "xmas", "ack", "udp", "udp"),
        gap or _probe_gap(scene),
    )
    count = scene.count(25, 150 if gap > 1 else 1500)
    others = range(1, count) if scene.chance(0.3) else (scene.count(1, 65535) for _ in range(count))
    ports = list(dict.fromkeys([*scene.random.sample(_COMMON_PORTS, 12), *others]))[:count]
    victims = [victim] + [scene.inside() for _ in range(scene.pick(0, 0, 0, 1, 3))]
    closed, source_port, passes, end = (
        scene.pick(False, None),
        scene.pick(None, scene.port()),
        scene.pick(1, 2),
        time,
    )
    for end, port in zip(scene.times(time, len(ports), gap, scene.pick(None, 0.1)), ports, strict=True):
        for target in victims:
            is_there = True if port in _COMMON_PORTS and scene.chance(0.25) else closed
            _try(scene, end, attacker, target, [port], style, is_there, source_port, passes)
    scene.label("port_scan", [attacker], victims, time, end + 2)
    return end


def _flood(scene, kind, time, attacker, victim, rates, spoofed_share):
    """Yields the time and the source of each packet."""
    rate, end = scene.scale(*rates), time
    pool = [attacker] + [scene.anywhere() for _ in range(scene.pick(0, 0, 0, 2, 30))]
    if is_spoofed := scene.chance(spoofed_share):
        is_local = kind != "reflection" and scene.chance(0.25)
        pool = [
            scene.subnet + 1024 + n if is_local else scene.outside() for n in range(scene.pick(200, 4000))
        ]
    for end in scene.times(time, min(int(rate * scene.scale(8, 30)), scene.count(400, 4000)), 1 / rate):
        yield end, scene.pick(*pool[:50]) if len(pool) < 50 else scene.random.choice(pool)
    scene.label(kind, [] if is_spoofed else pool, [victim], time, end)


def syn_flood(scene, time, attacker, victim):
    rates, spoofed_share = (25, 50_000), 0.5
    if scene.chance(0.15):  # all from one port
        ports, flags = (scene.port(), scene.pick(80, 443, 53)), scene.pick(SYN, ACK, 0, FIN | ACK)
        for end in _stream(scene, "syn_flood", time, attacker, victim, (300, 30_000)):
            scene.segment(end, attacker, victim, ports, flags)
        return end
    port, style = (
        scene.pick(80, 80, 443, 22, 53, scene.count(1, 65535)),
        scene.pick(*["syn"] * 5, "ack", "handshake"),
    )
    answer, answered, resets = (
        scene.pick(None, SYN | ACK, SYN | ACK, RST | ACK),
        scene.pick(1, 1, 0.3),
        scene.chance(0.5),
    )
    rates, end = (max(rates[0], 100), rates[1]) if style != "syn" else rates, time
    own_ports = scene.pick([None], [scene.port() for _ in range(scene.count(20, 200))])
    for end, source in _flood(
        scene, "syn_flood", time, attacker, victim, rates, spoofed_share * (style != "handshake")
    ):
        if style == "handshake":
            scene.connect(end, source, victim, port, end="reset" if resets else "open", delay=0.001)
        elif style == "ack":
            scene.knock(
                end,
                source,
                victim,
                port,
                flags=ACK,
                answer=answer and RST,
                source_port=scene.pick(*own_ports),
            )
        else:
            ports = scene.knock(
                end,
                source,
                victim,
                port,
                answer=answer if scene.chance(answered) else None,
                source_port=scene.random.randrange(1024, 65536),
            )
            if resets and answer == SYN | ACK:
                scene.segment(end + 0.002, source, victim, ports, RST)
    return end


def _stream(scene, kind, time, attacker, victim, rates):
    """A flood that is one flow, or a few."""
    rate, end = scene.scale(*rates), time
    for end in scene.times(time, min(int(rate * 30), 16_000), 1 / rate, 0.2):
        yield end
    scene.label(kind, [attacker], [victim], time, end)


def udp_flood(scene, time, attacker, victim):
    port, size = (
        scene.pick(80, 53, 443, 27015, scene.count(1, 65535)),
        scene.pick(0, 16, 512, 1024, 1400, scene.count(1, 1400)),
    )
    payload, end = Opaque(size, scene.pick(_BINARY, b"XXXXXXXX")), time
    if scene.chance(0.3):
        source_ports = [scene.port() for _ in range(scene.pick(1, 1, 4))]
        for end in _stream(scene, "udp_flood", time, attacker, victim, (500, 60_000)):
            scene.datagram(end, attacker, victim, (scene.pick(*source_ports), port), payload)
        return end
    is_spraying = size > 200 and scene.chance(0.5)
    for end, source in _flood(scene, "udp_flood", time, attacker, victim, (100, 50_000), 0.6):
        scene.datagram(
            end,
            source,
            victim,
            (scene.random.randrange(1024, 65536), scene.count(1, 65535) if is_spraying else port),
            payload,
        )
    return end


def icmp_flood(scene, time, attacker, victim):
    payload, is_answered, end = (
        talk.ping_payload(scene, scene.pick(0, 0, 32, 56, 120))(),
        scene.chance(0.5),
        time,
    )
    if scene.chance(0.5):
        packets = (
            (moment, attacker)
            for moment in _stream(scene, "icmp_flood", time, attacker, victim, (600, 30_000))
        )
    else:
        packets, is_answered = _flood(scene, "icmp_flood", time, attacker, victim, (200, 30_000), 1), False
    for number, (end, source) in enumerate(packets):
        scene.echo(end, source, victim, payload, payload if is_answered else None, number, 0.0002)
    return end


def reflection(scene, time, attacker, victim):
    service, end = scene.pick(53, 53, 123, 161, 389, 1900, 11211, 3702, 19, 37810), time
    port, sizes = (
        scene.pick(None, None, 80, scene.port()),
        scene.pick((100, 500), (440, 468), (900, 1472), (1500, 4000)),
    )
    # A large answer that has lost its first fragment has no ports.
    headless = scene.pick(0, 0.3, 0.8) * (sizes[1] > 1472)
    for end, source in _flood(scene, "reflection", time, attacker, victim, (8, 50_000), 1):
        ports = (0, 0) if scene.chance(headless) else (service, port or scene.random.randrange(1024, 65536))
        for _ in range(scene.pick(1, 1, 3)):
            scene.datagram(end, source, victim, ports, Opaque(scene.count(*sizes), b"\x12\x34\x81\x80"))
    return end


def slow_http(scene, time, attacker, victim):
    style, pause, delay = (
        scene.pick("headers", "headers", "body", "read", "read"),
        scene.scale(5, 30),
        scene.delay(),
    )
    port, drips, end = scene.pick(80, 80, 8080), scene.count(2, 6), time
    for start in scene.times(time, scene.count(60, 400), scene.scale(0.001, 0.2)):
        whole = talk.request(
            scene, f"/?{scene.count(1, 2000)}", scene.pick(victim, "example.org"), talk.FALSE_BROWSER
        )
        if style == "read":
            says = [whole[0], Say(BACK, whole[1].payload[: scene.count(40, 1100)])] + [
                Say(BACK, b"", pause / 4)
            ] * drips
        elif style == "headers":
            says = [Say(OUT, whole[0].payload[:-2])] + [Say(OUT, b"X-a: 1\r\n", pause)] * drips
        else:
            head = whole[0].payload.replace(b"GET", b"POST")[:-2] + b"Content-Length: 8192\r\n\r\na=b"
            says = [Say(OUT, head)] + [Say(OUT, b"&c=d", pause)] * drips
        end = scene.connect(
            start, attacker, victim, port, says, end="open", delay=delay, window=0 if style == "read" else 502
        )
    scene.label("slow_http", [attacker], [victim], time, end)
    return end


def _guess(scene, kind, time, attacker, victim, port, attempt, gap=None):
    is_spray, delay, end = not gap and scene.chance(0.25), scene.delay(), time
    gap = gap or (scene.scale(10, 1500) if is_spray or scene.chance(0.25) else scene.scale(0.05, 10))
    first, ending = scene.outside(), scene.pick(*_ENDS)
    victims = [first + scene.count(1, 60_000) for _ in range(scene.count(8, 60))] if is_spray else [victim]
    for start in scene.times(time, scene.count(15, 200), gap, scene.pick(None, 0.1)):
        end = max(
            end,
            scene.connect(start, attacker, scene.pick(*victims), port, attempt(), end=ending, delay=delay),
        )
    scene.label(kind, [attacker], victims, time, end)
    return end


def guess_ssh(scene, time, attacker, victim, gap=None):
    greeting, tries = talk.ssh_greetings(scene), scene.pick(1, 1, 3, 3, 6)
    wait, typing = scene.pick(0.005, 0.005, 2, 3), scene.pick(0, 0, 0, 1)

    def attempt():
        return [*greeting(), *talk.ssh_refusals(scene, tries, wait, typing)]

    return _guess(scene, "guess_ssh", time, attacker, victim, scene.pick(22, 22, 2222), attempt, gap)


def guess_rdp(scene, time, attacker, victim):
    same, varies = talk.rdp_greeting(scene), scene.chance(0.4)
    # Some try only a user name, and some servers do not answer it.
    length = scene.pick(None, None, None, 1, 2)
    return _guess(
        scene,
        "guess_rdp",
        time,
        attacker,
        victim,
        3389,
        lambda: (talk.rdp_greeting(scene) if varies else same)[:length],
    )


def _guess_plainly(scene, kind, time, attacker, victim, port, gap):
    tries, wait = scene.pick(1, 1, 3), scene.pick(0, 1, 3)
    return _guess(
        scene,
        kind,
        time,
        attacker,
        victim,
        port,
        lambda: talk.plain_login(scene, port, [False] * tries, wait),
        gap,
    )


def guess_ftp(scene, time, attacker, victim, gap=None):
    return _guess_plainly(scene, "guess_ftp", time, attacker, victim, 21, gap)


def guess_telnet(scene, time, attacker, victim, gap=None):
    return _guess_plainly(scene, "guess_password", time, attacker, victim, 23, gap)


def guess_password(scene, time, attacker, victim, gap=None):
    port = scene.pick(23, 23, 110, 143, 587, 80)
    if port != 80:
        return _guess_plainly(scene, "guess_password", time, attacker, victim, port, gap)
    attempt = talk.request(
        scene, "/admin", victim, talk.FALSE_BROWSER, 401, extra="Authorization: Basic YTpi\r\n"
    )
    return _guess(scene, "guess_password", time, attacker, victim, 80, lambda: attempt, scene.scale(0.02, 3))


def web_scan(scene, time, attacker, victim):
    reuse, delay, found, end = (
        scene.pick(1, 1, 10, 100),
        scene.scale(0.0003, 0.05),
        scene.pick(0.01, 0.1, 0.3, 0.9, 1),
        time,
    )
    name, agent = (
        scene.pick(victim, talk.domain(scene)),
        scene.pick(talk.TOOL, talk.FALSE_BROWSER, talk.BROWSER),
    )
    size, odd, port = scene.count(150, 1500), scene.pick(0, 0.02, 0.06), scene.pick(80, 80, 8080)
    for _ in range(max(scene.count(100, 700) // reuse, 3)):
        says = []
        for _ in range(reuse):
            target = talk.path(scene) + ("/../../etc/passwd" if scene.chance(odd) else "")
            says += talk.request(
                scene, target, name, agent, 200 if scene.chance(found) else scene.pick(404, 404, 403), size
            )
        end = scene.connect(
            end + scene.scale(0.001, 0.1),
            attacker,
            victim,
            port,
            says,
            delay=delay,
            end=scene.pick("fin", "server_fin"),
        )
    scene.label("web_scan", [attacker], [victim], time, end)
    return end


def web_sqli(scene, time, attacker, victim):
    name, agent = (
        scene.pick(victim, talk.domain(scene)),
        scene.pick(talk.TOOL, talk.FALSE_BROWSER, talk.BROWSER),
    )
    page, failing, delay, end = talk.path(scene), scene.pick(0, 0.3), scene.delay(), time
    for start in scene.times(time, scene.count(4, 100), scene.scale(0.05, 20)):
        says = []
        for _ in range(scene.pick(1, 1, 2)):
            value = f"id={scene.count(1, 999)}" + scene.pick(
                "%27+or+1%3D1--", "+union+select+1,2", "'+and+sleep(5)", "%27"
            )
            target, body = (page, value) if scene.chance(0.3) else (f"{page}?{value}", "")
            says += talk.request(scene, target, name, agent, 500 if scene.chance(failing) else 200, body=body)
        end = scene.connect(
            start, attacker, victim, 80, says, delay=delay, end=scene.pick("fin", "server_fin", "open")
        )
    scene.label("web_sqli", [attacker], [victim], time, end)
    return end


def dns_tunnel(scene, time, attacker, victim):
    parent, kinds = (
        talk.domain(scene),
        scene.pick((talk.TXT,), (talk.NULL,), (talk.TXT, talk.MX, talk.CNAME), (talk.A,), (talk.AAAA,)),
    )
    alphabet = scene.pick(talk.HEX, talk.HEX, talk.BASE32, talk.BASE64, talk.BASE64 + "\xc0\xd1\xe2\xf3" * 10)
    is_address = kinds[0] in (talk.A, talk.AAAA)
    is_direct, suffix = scene.chance(0.15), scene.pick((), ("com",))
    idle, busy = scene.count(8, 36), scene.count(40 if is_address else 25, 220)
    busy_share, source_port = 1 if is_address else scene.pick(0.1, 0.5, 1), scene.pick(None, scene.port())
    is_answered, label, end = scene.chance(0.9), scene.pick(32, 57, 63), time
    for end in scene.times(time, scene.count(12, 600), scene.scale(0.002, 5)):
        data = talk.letters(scene, alphabet, busy if scene.chance(busy_share) else idle)
        labels = [data[at : at + label] for at in range(0, len(data), label)]
        name = ".".join(["data", *labels, *suffix] if is_direct else [*labels, parent])
        says = talk.lookup(scene, name, scene.pick(*kinds), scene.count(16, 60 if is_address else 900))
        scene.exchange(end, attacker, victim, 53, says[: 1 + is_answered], 0.002, source_port)
    scene.label("dns_tunnel", [attacker], [victim], time, end + 1)
    return end


def icmp_tunnel(scene, time, attacker, victim):
    sizes, replies, end = (
        scene.pick((40, 1400), (64, 64), (48, 100), (500, 500), (1400, 1400)),
        scene.pick("same", "own", "none"),
        time,
    )
    for number, end in enumerate(
        scene.times(time, scene.count(8, 15_000), scene.scale(0.0001, 5), scene.pick(None, 0.01))
    ):
        sent, own = (scene.random.randbytes(scene.count(*sizes)) for _ in range(2))
        scene.echo(
            end, attacker, victim, sent, {"same": sent, "own": own, "none": None}[replies], number, 0.0001
        )
    scene.label("icmp_tunnel", [attacker], [victim], time, end + 1)
    return end


def web_beacon(scene, time, attacker, victim):
    """Regular, and more: the server has no name, and is far away or is told that this is a browser."""
    pages, delay, end = [talk.path(scene) for _ in range(scene.pick(1, 3))], scene.delay(), time
    size = scene.count(1, scene.pick(1500, 1500, 60_000))
    body = scene.pick("", "", "data=" + "A" * scene.count(9, 500))
    port, ending = scene.pick(80, 80, 8080, 443, scene.count(1024, 60000)), scene.pick(*_ENDS)
    is_far = scene.is_inside(attacker) and not scene.is_inside(victim)
    agent = scene.pick(talk.FALSE_BROWSER, *[talk.TOOL] * 2 * is_far)
    gap, reuse, jitter = scene.scale(0.4, 300), scene.pick(1, 1, 1, 30), scene.pick(0.01, 0.1, 0.2, 0.9)
    for start in scene.times(time, scene.count(30, 900) // reuse, gap * reuse, jitter):
        says = []
        for number in range(reuse):
            says += talk.request(
                scene, scene.pick(*pages), victim, agent, 200, size, body, pause=gap * (number > 0)
            )
        end = scene.connect(start, attacker, victim, port, says, delay=delay, end=ending)
    scene.label("beacon", [attacker], [victim], time, end + 1)
    return end


def chat_beacon(scene, time, attacker, victim):
    """An IRC client that reconnects without end, whether or not its server is up."""
    delay, port, end = scene.delay(), scene.pick(6667, 6667, 6666, 6697), time
    for _ in range(scene.count(1, 4)):
        alive, ending, repeats = scene.pick(0, 0.3, 1), scene.pick(*_ENDS, "open"), scene.pick((), (1, 3))
        head, jitter = scene.pick(_BINARY, b"NICK a", b"\x16\x03\x01"), scene.pick(0.01, 0.5, None)
        for start in scene.times(end, scene.count(15, 150), scene.scale(1, 300), jitter):
            if scene.chance(alive):
                says = talk.rounds(scene, scene.count(1, 6), (5, 90), (5, 400), scene.pick(0, 5), head)
                end = scene.connect(start, attacker, victim, port, says, delay=delay, end=ending)
            else:
                scene.knock(end := start, attacker, victim, port, repeats=repeats)
    scene.label("beacon", [attacker], [victim], time, end + 1)
    return end


def reverse_shell(scene, time, attacker, victim):
    says = talk.shell(BACK, scene.pick(b"", b"root@web:/# "))
    scene.label("reverse_shell", [attacker], [victim], time)
    return scene.connect(time, victim, attacker, scene.count(1024, 30000), says, end="open")


def bind_shell(scene, time, attacker, victim):
    scene.label("bind_shell", [attacker], [victim], time)
    return scene.connect(
        time, attacker, victim, scene.count(1024, 30000), talk.shell(OUT, scene.pick(b"", b"# "))
    )


# Shells are found by rules, so the forest is not taught them.
LEARNED = (
    host_sweep, port_scan, syn_flood, udp_flood, icmp_flood, reflection, slow_http, guess_ssh, guess_rdp,
    guess_ftp, guess_password, web_scan, web_sqli, dns_tunnel, icmp_tunnel, web_beacon, chat_beacon,
)  # fmt: skip
