"""Ordinary activities, above all those that look like an attack. Each takes a scene, a time and a host."""

import ipaddress

from features.protocols import ACK, FIN, RST, SYN
from tests.lab import talk
from tests.lab.scene import BACK, OUT, Opaque, Say

_ENDS = ("fin", "fin", "server_fin", "reset", "open", "open")
_SYN_RETRIES = ((1, 3, 7), (1, 3, 7, 15, 31), (3, 9), (1, 2, 3, 4, 5), (), (1,))
_BINARY = b"\0\0\x01\x02"


def browse(scene, time, host, pages=None):
    resolver, networks = scene.anywhere(), [scene.outside() for _ in range(scene.count(3, 40))]
    broken = scene.pick(0, 0, 0.02, 0.1)
    for moment in scene.times(time, pages or scene.count(1, 8), 15):
        for start in scene.times(moment, scene.count(2, 40), scene.scale(0.005, 0.3)):
            server, delay = scene.pick(*networks) + scene.count(1, 12), scene.delay()
            name = f"{scene.pick(*talk.WORDS)}.{talk.domain(scene)}"
            for kind in (talk.A, talk.AAAA, talk.HTTPS)[: scene.pick(0, 1, 2, 3)]:
                scene.exchange(start, host, resolver, 53, talk.lookup(scene, name, kind), delay)
            for _ in range(scene.pick(1, 1, 1, 2, 6)):
                if scene.chance(broken):
                    scene.knock(start + delay, host, server, 443, repeats=scene.pick(*_SYN_RETRIES))
                elif scene.chance(0.15):
                    says = talk.rounds(
                        scene, scene.count(2, 12), (35, 1250), (30, 1250), 0.3, b"\xc0\0\0\0\x01"
                    )
                    scene.exchange(start + delay, host, server, 443, says, delay)
                else:
                    says = (
                        []
                        if scene.chance(0.1)
                        else talk.tls(scene, scene.count(1, 4), pause=scene.pick(0, 0.2, 9))
                    )
                    scene.connect(start + delay, host, server, 443, says, end=scene.pick(*_ENDS), delay=delay)


def old_connections(scene, time, host):
    """The capture begins while many connections are idle or closing."""
    network = scene.outside()
    for start in scene.times(time, scene.count(5, 120), scene.scale(0.001, 0.5)):
        server = network + scene.count(1, 40) if scene.chance(0.3) else scene.outside()
        flags = scene.pick(ACK, ACK, ACK, FIN | ACK, RST | ACK)
        answer = None if flags & RST else scene.pick(ACK, ACK, ACK, RST, None)
        scene.knock(
            start, host, server, scene.pick(443, 443, 80), flags=flags, answer=answer, delay=scene.delay()
        )


def plain_web(scene, time, host):
    """A page with many parts, a crawler or a package update."""
    server, delay, missing = scene.anywhere(), scene.delay(), scene.pick(0, 0, 0.03, 0.15)
    name, agent = (
        scene.pick(talk.domain(scene), talk.domain(scene), server),
        scene.pick(talk.BROWSER, talk.TOOL, talk.FALSE_BROWSER),
    )
    reuse, end, port = scene.pick(1, 1, 4, 20), scene.pick(*_ENDS[:4]), scene.pick(80, 80, 8080, 3128)
    for start in scene.times(time, scene.count(3, 200 // reuse), scene.scale(0.005, 2)):
        says = []
        for _ in range(reuse):
            target = talk.path(scene) + ("?q=salt'+and+pepper" if scene.chance(0.001) else "")
            says += talk.request(
                scene, target, name, agent, 404 if scene.chance(missing) else scene.pick(200, 200, 304)
            )
        scene.connect(start, host, server, port, says, end=end, delay=delay)


def poll(scene, time, host):
    """Health checks, monitoring and update checks: like clockwork, and all alike."""
    server, delay, end = scene.anywhere(), scene.delay(), scene.pick(*_ENDS[:4])
    style = scene.pick("connect", "web", "web", "web", "tls", "tls", "agent", "time", "banner")
    port, says = scene.pick(22, 80, 443, 3306, 3389, 6379), []
    if style == "web":
        name = server if scene.is_inside(server) and scene.chance(0.8) else talk.domain(scene)
        agent = scene.pick(talk.TOOL, talk.BROWSER, "", *([] if name == server else [talk.FALSE_BROWSER]))
        status, body = scene.pick(200, 200, 200, 204, 404, 401, 503), scene.pick("", "", "state=idle&load=3")
        port, says = (
            scene.pick(80, 80, 8080, 9100),
            talk.request(scene, talk.path(scene), name, agent, status, body=body),
        )
    elif style == "tls":
        port, says = scene.pick(443, 443, 8443, 8883, 993, 995, 5985), talk.tls(scene, scene.count(1, 8))
    elif style == "agent":
        port, says = (
            scene.count(1024, 30000),
            list(talk.rounds(scene, scene.count(1, 4), (8, 300), (8, 2000), head=_BINARY)),
        )
    elif style == "banner":
        port, says = 22, talk.ssh_greeting(scene)[:2]
    for start in scene.times(
        time, scene.count(10, 200), scene.scale(0.3, 300), scene.pick(0.001, 0.02, 0.2, None)
    ):
        if style == "time":
            scene.exchange(
                start, host, server, 123, talk.rounds(scene, 1, (48, 48), (48, 48), head=b"\x23"), delay
            )
        else:
            scene.connect(start, host, server, port, says, end=end, delay=delay)


def busy_server(scene, time, host):
    """Many clients, or a few addresses with many users behind each."""
    clients = [scene.outside() for _ in range(scene.pick(1, 3, 30, 2000))]
    port, abandoned = scene.pick(443, 443, 80, 25, 5432, 8080), scene.pick(0, 0.02, 0.1)
    for start in scene.times(time, scene.count(100, 1500), scene.scale(0.001, 0.1)):
        client = scene.pick(*clients)
        if scene.chance(abandoned):
            scene.knock(start, client, host, port, answer=SYN | ACK)
            continue
        if port in (80, 8080):
            says = talk.request(
                scene, talk.path(scene), "example.org", talk.BROWSER, scene.pick(*[200] * 12, 404), 300
            )
        else:
            says = talk.tls(scene, scene.count(1, 5), received=(100, 2500), pause=scene.pick(0, 0, 5))
        scene.connect(start, client, host, port, says, end=scene.pick(*_ENDS), delay=scene.delay())


def busy_resolver(scene, time, host):
    """Bulk look-ups to one resolver, a resolver's many clients, or its own many authorities."""
    others = [scene.anywhere() for _ in range(scene.pick(1, 1, 2, 40, 400))]
    domains = [talk.domain(scene) for _ in range(scene.count(20, 1000))]
    is_serving, silent, fixed_port = (
        scene.chance(0.3),
        scene.pick(0, 0.02, 0.2),
        scene.pick(None, None, scene.port()),
    )
    for start in scene.times(time, scene.count(100, 2500), scene.scale(0.0005, 0.2)):
        word = scene.pick(*talk.WORDS)
        prefix, kind = scene.pick(
            ("", talk.A),
            (f"{word}.", talk.A),
            (f"{word}.", talk.AAAA),
            (f"{word}-{scene.count(1, 99)}.eu-west.", talk.A),
            ("", talk.MX),
            ("_dmarc.", talk.TXT),
            ("_ldap._tcp.dc._msdcs.", talk.SRV),
            ("www.", talk.HTTPS),
        )
        says = talk.lookup(scene, prefix + scene.pick(*domains), kind)[: 1 if scene.chance(silent) else 2]
        ends = (scene.pick(*others), host)[:: 1 if is_serving else -1]
        scene.exchange(start, *ends, 53, says, scene.delay(), fixed_port)


def machine_names(scene, time, host):
    """Content networks, block lists and service discovery ask for many odd names under one domain."""
    resolver, parent, style = (
        scene.anywhere(),
        talk.domain(scene),
        scene.pick("cdn", "cdn", "blocklist", "cloud", "mail"),
    )
    for start in scene.times(time, scene.count(8, 200), scene.scale(0.05, 10)):
        word, number = scene.pick(*talk.WORDS), scene.count(1, 99999)
        name = {
            "cdn": scene.pick("e", "r3---sn-", "d") + talk.letters(scene, talk.BASE32, scene.count(4, 14)),
            "blocklist": ".".join(str(scene.count(1, 255)) for _ in range(4)) + ".zen",
            "cloud": f"{word}-{scene.pick(*talk.WORDS)}-{number}."
            + scene.pick("us-east-1.elb", "westeurope.app", "s3"),
            "mail": f"{word}{number % 10}._domainkey",
        }[style]
        for kind in (talk.TXT,) if style == "mail" else (talk.A, talk.AAAA)[: scene.pick(1, 2)]:
            scene.exchange(start, host, resolver, 53, talk.lookup(scene, f"{name}.{parent}", kind))


def odd_names(scene, time, host):
    """A look-up or three of a name that holds a digest, as trackers and storage services use."""
    resolver, source_port = scene.anywhere(), scene.pick(None, None, scene.port())
    for start in scene.times(time, scene.count(5, 60), scene.scale(0.1, 30)):
        parent, alphabet, kind = (
            talk.domain(scene),
            scene.pick(talk.HEX, talk.BASE32),
            scene.pick(talk.A, talk.AAAA, talk.TXT),
        )
        for _ in range(scene.count(1, 3)):
            labels = [talk.letters(scene, alphabet, scene.count(16, 63)) for _ in range(scene.pick(1, 1, 2))]
            name = ".".join(labels) + scene.pick(f".{parent}", f".{parent}", ".com")
            scene.exchange(
                start, host, resolver, 53, talk.lookup(scene, name, kind), scene.delay(), source_port
            )


def peer_to_peer(scene, time, host):
    own_port, usual = scene.port(), scene.pick(6881, 6346, 30303, 8333, 51413)
    usual_share, alive, over_udp = (
        scene.pick(0.05, 0.3, 0.9),
        scene.random.uniform(0.1, 0.8),
        scene.pick(0, 0.6, 1),
    )
    alive = max(alive, 0.5) if usual_share > 0.5 else alive
    for start in scene.times(time, scene.count(40, 700), scene.scale(0.005, 0.5)):
        peer, port = (
            scene.outside(),
            usual if scene.chance(usual_share) else scene.random.randrange(1025, 65535),
        )
        says = list(talk.rounds(scene, scene.count(1, 4), (20, 400), (20, 1200), 1, _BINARY))
        if scene.chance(over_udp):
            scene.exchange(
                start, host, peer, port, says if scene.chance(alive) else says[:1], scene.delay(), own_port
            )
        elif scene.chance(alive):
            ends = (host, peer, port) if scene.chance(0.7) else (peer, host, own_port)
            scene.connect(start, *ends, says, end=scene.pick(*_ENDS), delay=scene.delay())
        else:
            scene.knock(
                start,
                host,
                peer,
                port,
                answer=scene.pick(None, None, RST | ACK),
                repeats=scene.pick(*_SYN_RETRIES),
            )


def call(scene, time, host):
    """Candidates are tried, then media flows, sometimes in one direction per port."""
    peer = scene.anywhere()
    for start in scene.times(time, scene.count(1, 10), 0.02):
        says = [Say(OUT, Opaque(100, b"\0\x01"), 0.2)] * scene.count(1, 10)
        scene.exchange(start, host, scene.pick(peer, peer, scene.inside()), scene.port(), says)
    rate, ways, sizes = (
        scene.scale(30, 600),
        scene.pick((OUT,), (OUT, BACK), (OUT, OUT, BACK)),
        scene.pick((172, 172), (60, 1200), (1316, 1316)),
    )
    says = [
        Say(scene.pick(*ways), Opaque(scene.count(*sizes), b"\x80\x60"), 1 / rate)
        for _ in range(int(rate * scene.scale(3, 12)))
    ]
    scene.exchange(time + 1, host, peer, scene.pick(3478, 8801, 443, scene.port()), says, 0)


def one_way_reports(scene, time, host):
    """Syslog, flow exports and metrics are never answered."""
    port, is_new_port, size = (
        scene.pick(514, 2055, 8125, 162, 25826),
        scene.chance(0.4),
        scene.count(40, 1400),
    )
    senders = [(scene.inside(), scene.port()) for _ in range(scene.count(1, 60))]
    for start in scene.times(time, scene.count(30, 1500), scene.scale(0.15 if is_new_port else 0.004, 2)):
        sender, source_port = scene.pick(*senders)
        scene.datagram(
            start, sender, host, (scene.port() if is_new_port else source_port, port), Opaque(size, b"<13>")
        )


def discovery(scene, time, host):
    group = ipaddress.ip_address(
        "ff02::fb" if scene.ipv6 else scene.pick("224.0.0.251", "239.255.255.250", "255.255.255.255")
    )
    group = scene.subnet + 255 if scene.chance(0.3) else group
    port, senders = (
        scene.pick(5353, 1900, 137, 5355),
        [host] + [scene.inside() for _ in range(scene.count(1, 60))],
    )
    for start in scene.times(time, scene.count(10, 400), scene.scale(0.03, 5)):
        sender, source_port = scene.pick(*senders), scene.pick(port, scene.port())
        scene.datagram(start, sender, group, (source_port, port), Opaque(scene.count(30, 400), _BINARY))
        for _ in range(scene.pick(0, 0, 1, 4) * (port == 1900)):
            scene.datagram(
                start + 0.1,
                scene.pick(*senders),
                sender,
                (scene.pick(port, scene.port()), source_port),
                Opaque(300, b"HTTP"),
                BACK,
            )


def roll_call(scene, time, host):
    """A search for devices is multicast, and each answers it at once."""
    devices, service = (
        [scene.inside() for _ in range(scene.count(8, 120))],
        scene.pick(1900, 3702, 137, 5353, None),
    )
    for start in scene.times(time, scene.count(1, 5), 30):
        port, window = scene.port(), scene.scale(0.02, 3)
        for device in devices:
            ports, moment = (service or scene.port(), port), start + scene.random.uniform(0, window)
            for _ in range(scene.pick(1, 1, 3, 8)):
                scene.datagram(moment, device, host, ports, Opaque(scene.count(60, 1400), b"HTTP"), BACK)


def backup(scene, time, host):
    port, way = scene.pick(22, 443, 445, 873, 2049), scene.pick(OUT, BACK)
    says = [
        Say(way, Opaque(scene.count(10_000, 400_000)), scene.scale(0.001, 1))
        for _ in range(scene.count(1, 8))
    ]
    scene.connect(
        time,
        host,
        scene.anywhere(),
        port,
        [*talk.tls(scene), *says],
        delay=scene.delay(),
        opens=scene.chance(0.7),
    )


def file_transfers(scene, time, host):
    """Passive FTP opens a new port for every file."""
    server, delay, port = scene.anywhere(), scene.delay(), scene.port()
    scene.connect(time, host, server, 21, talk.plain_login(scene, 21, [True]), end="open", delay=delay)
    for start in scene.times(time + 1, scene.count(3, 150), scene.scale(0.02, 3)):
        port = scene.pick(port + 1, scene.port())
        scene.connect(
            start,
            host,
            server,
            port,
            [Say(BACK, Opaque(scene.count(1, 5000), _BINARY))],
            end="server_fin",
            delay=delay,
        )


def logins(scene, time, host, ports=(21, 23, 110, 143, 587, 3389, 3389)):
    """A mail client or a script logs in again and again. A person mistypes now and then."""
    servers, delay = [scene.anywhere() for _ in range(scene.pick(1, 1, 1, 4, 30))], scene.delay()
    port, greeting, is_person = (
        scene.pick(*ports),
        talk.ssh_greetings(scene),
        scene.chance(0.4),
    )
    count, gap = (
        (scene.count(1, 8), scene.scale(10, 600))
        if is_person
        else (scene.count(5, 80), scene.scale(0.3, 300))
    )
    for number, start in enumerate(scene.times(time, count, gap, scene.pick(0.01, None))):
        mistakes = scene.pick(0, 0, 1, 2, 3) * (is_person and number < 2)
        if port == 22:
            keys = scene.count(5, 150) * is_person
            says = [*greeting(), *talk.ssh_refusals(scene, mistakes, 2, 3), *talk.ssh_session(scene, keys)]
        elif port == 3389:
            says = [
                *talk.rdp_greeting(scene),
                *talk.rounds(scene, 0 if mistakes else scene.count(15, 80), (40, 600), (40, 9000), 0.1),
            ]
        else:
            says = [
                *talk.plain_login(scene, port, [False] * mistakes + [True], 1),
                Say(OUT, b"NOOP\r\n"),
                Say(BACK, b"200 ok\r\n"),
            ]
        scene.connect(start, host, scene.pick(*servers), port, says, delay=delay, end=scene.pick(*_ENDS[:3]))


def ssh_logins(scene, time, host):
    logins(scene, time, host, (22,))


def database(scene, time, host):
    """Short look-alike connections to a database or a file server."""
    server, port = scene.inside(), scene.pick(3306, 5432, 1433, 445, 389, 88, 6379)
    says = [Say(BACK, Opaque(78, _BINARY))] * scene.pick(0, 1)
    says += talk.rounds(scene, scene.count(1, 12), (20, 1500), (10, 3000), head=_BINARY)
    for start in scene.times(time, scene.count(10, 400), scene.scale(0.005, 10)):
        scene.connect(start, host, server, port, says, delay=0.0005, end=scene.pick("fin", "fin", "reset"))


def connection_pool(scene, time, host):
    """Many connections held open, to a proxy or a server, that did their work or wait for it."""
    server, port = scene.anywhere(), scene.pick(443, 80, 3128, 5432)
    for start in scene.times(time, scene.count(10, 150), scene.scale(0.002, 1)):
        says = (
            talk.tls(scene, scene.count(1, 4), pause=8)
            if port != 80
            else talk.request(scene, talk.path(scene), "example.org", talk.BROWSER)
        )
        scene.connect(start, host, server, port, says, end="open", delay=scene.delay())


def dead_server(scene, time, host):
    """One client or many keep retrying."""
    server, port = (
        scene.anywhere(),
        scene.pick(443, 80, 22, 445, 3306, 8883, 9100, 53, 123, scene.count(1024, 60000)),
    )
    clients = [host] + [scene.inside() for _ in range(scene.pick(0, 0, 0, 5, 40))]
    answer, repeats = scene.pick((None, scene.pick(*_SYN_RETRIES)), (RST | ACK, ()), (RST | ACK, (0.5, 1)))
    for start in scene.times(
        time, scene.count(10, 300), scene.scale(0.2, 120 / len(clients)), scene.pick(0.02, 0.3, None)
    ):
        if port in (53, 123):
            scene.exchange(
                start, scene.pick(*clients), server, port, talk.lookup(scene, talk.domain(scene))[:1] * 2
            )
        else:
            scene.knock(start, scene.pick(*clients), server, port, answer=answer, repeats=repeats)


def outage(scene, time, host):
    """The uplink is down: everyone's look-ups and connections fail, and are retried."""
    resolvers, clients = (
        [scene.outside(), scene.inside()],
        [host] + [scene.inside() for _ in range(scene.pick(0, 4, 50))],
    )
    servers, domains = (
        [scene.outside() for _ in range(scene.count(10, 200))],
        [talk.domain(scene) for _ in range(60)],
    )
    for start in scene.times(time, scene.count(100, 1500), scene.scale(0.3, 3) / len(clients)):
        client = scene.pick(*clients)
        if scene.chance(0.6):
            says = talk.lookup(scene, "www." + scene.pick(*domains), pause=scene.pick(0, 1))[:1] * scene.pick(
                1, 2, 4
            )
            scene.exchange(start, client, scene.pick(*resolvers), 53, says)
        else:
            server = scene.pick(*servers) + scene.pick(0, 0, 1, 2, 3)
            scene.knock(
                start,
                client,
                server,
                scene.pick(*[443] * 6, 80, 993, 5223),
                repeats=scene.pick(*_SYN_RETRIES[:4]),
            )


def ping(scene, time, host):
    server, payload, delay = (
        scene.anywhere(),
        talk.ping_payload(scene, scene.pick(8, 32, 56, 56, 200, 1472)),
        scene.delay(),
    )
    answered = scene.pick(1, 1, 0.9, 0)
    for number, start in enumerate(
        scene.times(time, scene.count(3, 600), scene.pick(1, 1, 0.2, 0.02, 30), 0.001)
    ):
        sent = payload()
        scene.echo(start, host, server, sent, sent if scene.chance(answered) else None, number, delay)


def monitor(scene, time, host):
    """A list of known hosts is pinged or polled, and most answer."""
    hosts, style = [scene.inside() for _ in range(scene.count(4, 80))], scene.pick("ping", "snmp", "port")
    down, payload = (
        set(scene.random.sample(hosts, len(hosts) // scene.pick(4, 10, 100))),
        talk.ping_payload(scene, 56),
    )
    ports, spacing = (
        scene.random.sample((22, 25, 80, 443, 3306, 9100, 10050), scene.pick(1, 1, 4)),
        scene.scale(0.002, 1),
    )
    for moment in scene.times(time, scene.count(1, 6), 90, 0.01):
        for start, other in zip(scene.times(moment, len(hosts), spacing), hosts, strict=True):
            if style == "ping":
                sent = payload()
                scene.echo(start, host, other, sent, None if other in down else sent)
            elif style == "snmp":
                says = list(talk.rounds(scene, 3, (40, 90), (50, 900), head=b"\x30"))
                scene.exchange(start, host, other, 161, says[:1] if other in down else says)
            for port in ports if style == "port" else ():
                if other in down:
                    scene.knock(start, host, other, port, repeats=(1, 3))
                else:
                    scene.connect(
                        start,
                        host,
                        other,
                        port,
                        talk.rounds(scene, scene.pick(0, 1), (8, 90), (8, 900), head=_BINARY),
                    )


def trace_route(scene, time, host):
    server, routers = scene.outside(), [scene.outside() for _ in range(scene.count(5, 30))]
    size = scene.pick(12, 24, 32)
    for number, start in enumerate(scene.times(time, 3 * len(routers), scene.scale(0.001, 2))):
        scene.datagram(start, host, server, (scene.port(), 33434 + number), Opaque(size, b"@ABC"))
        if scene.chance(0.7):
            scene.icmp(
                start + 0.02, routers[number // 3], host, ((11, 0), (3, 0)), Opaque(28, b"\x45\0"), way=BACK
            )


def chat(scene, time, host):
    """One long connection that keeps itself alive."""
    port = scene.pick(443, 5222, 5228, 6667, 6697, 8883, 1883, scene.count(1024, 60000))
    server = scene.outside()
    for start in scene.times(time, scene.pick(1, 1, 2, 4), 900):
        says = [
            Say(way, Opaque(scene.count(2, 90), _BINARY), scene.pick(15, 30, 60) * (way == OUT))
            for way in (OUT, BACK) * scene.count(3, 40)
        ]
        scene.connect(
            start, host, server, port, says, end="open", delay=scene.delay(), opens=scene.chance(0.6)
        )


def stray_probes(scene, time, host):
    """What any public address receives: one or two packets each from many strangers."""
    for start in scene.times(time, scene.count(20, 400), scene.scale(1, 60)):
        stranger, port = (
            scene.outside(),
            scene.pick(22, 23, 80, 443, 445, 3389, 5060, 8080, scene.count(1, 65535)),
        )
        style = scene.pick("syn", "syn", "syn", "udp", "ping", "backscatter")
        if style == "ping":
            scene.echo(start, stranger, host, bytes(8), scene.pick(None, bytes(8)))
        elif style == "udp":
            scene.datagram(start, stranger, host, (scene.port(), port), Opaque(scene.count(4, 400), _BINARY))
        else:
            flags = SYN if style == "syn" else scene.pick(SYN | ACK, RST | ACK)
            scene.knock(
                start,
                stranger,
                host,
                port,
                flags=flags,
                answer=scene.pick(None, RST | ACK),
                repeats=scene.pick((), (), (3,)),
            )


ACTIVITIES = (
    browse,
    old_connections,
    plain_web,
    poll,
    poll,
    poll,
    busy_server,
    busy_resolver,
    machine_names,
    odd_names,
    peer_to_peer,
    call,
    one_way_reports,
    discovery,
    roll_call,
    backup,
    file_transfers,
    logins,
    logins,
    ssh_logins,
    ssh_logins,
    database,
    connection_pool,
    dead_server,
    outage,
    ping,
    monitor,
    trace_route,
    chat,
    stray_probes,
)
