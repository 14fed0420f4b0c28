"""Whole captures, each made from a seed."""

from features.protocols import ACK, SYN
from tests.lab import attacks, ordinary, talk
from tests.lab.scene import BACK, OUT, Scene

# Those that come in the most shapes get more scenes.
_ATTACKS = (*attacks.LEARNED, attacks.host_sweep, attacks.port_scan, attacks.syn_flood, attacks.guess_ssh)
_ATTACKS += (attacks.udp_flood, attacks.dns_tunnel, attacks.web_scan, *[attacks.web_beacon] * 3)
_EARLIER_STAGES = ((attacks.port_scan,), (attacks.host_sweep, attacks.port_scan))
_VISIBLE_ONE_WAY = (
    attacks.host_sweep,
    attacks.port_scan,
    attacks.syn_flood,
    attacks.udp_flood,
    attacks.dns_tunnel,
)
_QUIET_ONE_WAY = (
    ordinary.monitor,
    ordinary.logins,
    ordinary.ssh_logins,
    ordinary.peer_to_peer,
    ordinary.busy_resolver,
    ordinary.database,
)


def _scene(seed, number):
    return Scene(
        seed, ipv6=number % 7 == 3, loss=(0, 0, 0, 0.01, 0.03)[number % 5], is_mirrored=number % 11 == 6
    )


def ordinary_capture(path, number):
    """Returns the name of its main activity."""
    scene, activity = (
        _scene(f"ordinary {number}", number // len(ordinary.ACTIVITIES)),
        ordinary.ACTIVITIES[number % len(ordinary.ACTIVITIES)],
    )
    host = scene.inside()
    activity(scene, 0, host)
    if scene.chance(0.3):
        ordinary.browse(scene, 0, host, 2)
    # With their answers missing, these cannot be told from an attack by anyone.
    only = None if activity in _QUIET_ONE_WAY else scene.pick(*[None] * 10, OUT, BACK)
    scene.write(path, only, since=scene.pick(0, 0, 0, 2))
    return activity.__name__


def office_day(path, seed="day"):
    """50 hosts for a day, with an uplink outage and a port forward that strangers scan. Nobody attacks."""
    scene = Scene(seed)
    hosts = [scene.inside() for _ in range(50)]
    for host in hosts:
        for _ in range(12):
            activity = scene.pick(ordinary.browse, scene.pick(*ordinary.ACTIVITIES))
            activity(scene, scene.random.uniform(0, 86_400), host)
    for host in hosts[::10]:
        ordinary.outage(scene, 50_000, host)
    for start in scene.times(0, 3000, 86_400 / 3000):
        stranger = scene.outside()
        if scene.chance(0.7):
            scene.knock(start, stranger, hosts[0], 443, answer=SYN | ACK)
        else:
            scene.connect(start, stranger, hosts[0], 443, talk.tls(scene)[: scene.pick(0, 2, 5)], end="reset")
    return scene.write(path)


def attack_capture(path, number):
    """Returns its labels."""
    scene, attack = _scene(f"attack {number}", number // len(_ATTACKS)), _ATTACKS[number % len(_ATTACKS)]
    attacker, victim = scene.anywhere(), scene.anywhere()
    # Either may have been going about its business just before.
    if scene.chance(0.4):
        ordinary.browse(scene, 0, scene.pick(attacker, victim), 1)
    time = 30
    # An attack must be known for what it is after earlier stages too, whose counts have not faded.
    for stage in scene.pick((), (), (), *_EARLIER_STAGES):
        time = stage(scene, time, attacker, victim, scene.scale(0.001, 0.5)) + scene.scale(5, 3000)
    if scene.chance(0.3):
        for start in scene.times(time, 30, 0.3):
            scene.connect(start, scene.outside(), victim, 443, talk.tls(scene), delay=scene.delay())
    began, time = time, attack(scene, time, attacker, victim)
    if attack in (attacks.web_beacon, attacks.chat_beacon) and scene.chance(0.5):
        order = scene.pick(attacks.port_scan, attacks.host_sweep, attacks.syn_flood, attacks.udp_flood)
        order(scene, began + (time - began) * scene.scale(0.1, 0.8), attacker, scene.anywhere())
        scene.attacks.reverse()  # the last label that matches counts, and a sweep's matches any victim
    time += scene.scale(5, 600)
    if scene.chance(0.3):
        ordinary.browse(scene, time, attacker, 1)
        for start in scene.times(time, 5, 20):
            scene.connect(
                start, attacker, victim, scene.pick(443, 8443, 5432), talk.tls(scene, 4, received=(900, 9000))
            )
    scene.write(path, OUT if attack in _VISIBLE_ONE_WAY and scene.chance(0.15) else None)
    return scene.attacks
