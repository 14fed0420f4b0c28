"""Attacks in several stages, with ordinary traffic around them. Run as a program, it writes the demo."""

import lzma
import tempfile
from pathlib import Path
from typing import NamedTuple

from features.protocols import ACK, RST, SYN
from sensor.commands.demo import CAPTURE
from tests.lab import attacks, ordinary, talk
from tests.lab.scene import BACK, EPOCH, OUT, Say, Scene

_TELNET = 23


class Campaign(NamedTuple):
    attacker: str
    victim: str
    last_stage: float  # when the root shell opens, in seconds since 1970


def _log_in(scene, time, attacker, victim, port):
    if port == 22:
        says = [*talk.ssh_greeting(scene), *talk.ssh_session(scene, keys=60)]
    else:
        says = talk.plain_login(scene, port, [True])
    if port == _TELNET:
        says += [Say(OUT, b"uname -a\r\n", 3), Say(BACK, b"Linux\r\n$ ")]
    return scene.connect(time, attacker, victim, port, says)


def campaign(path, number):
    """Sweep, scan, guessing, login and root shell, with pauses from seconds to hours."""
    scene = Scene(f"campaign {number}", ipv6=number % 4 == 3)
    attacker, victim = scene.inside(), scene.inside()
    port, guess = ((22, attacks.guess_ssh), (21, attacks.guess_ftp), (_TELNET, attacks.guess_telnet))[
        number % 3
    ]
    longest_pause, time = (10, 120, 1800, 7200, 14_400)[number % 5], 60

    def pause():
        for activity in (ordinary.browse, scene.pick(*ordinary.ACTIVITIES)):
            activity(scene, time, scene.inside())
        return scene.scale(longest_pause / 2, longest_pause)

    for stage, gaps in ((attacks.host_sweep, (0.002, 1)), (attacks.port_scan, (0.001, 1)), (guess, (0.3, 5))):
        time = stage(scene, time, attacker, victim, scene.scale(*gaps)) + pause()
    time = _log_in(scene, time, attacker, victim, port) + pause()
    scene.pick(attacks.reverse_shell, attacks.bind_shell)(scene, time, attacker, victim)
    scene.write(path)
    return Campaign(str(attacker), str(victim), EPOCH + time)


def demo(path):
    scene = Scene("demo")
    attacker, victim, printer = (scene.subnet + host for host in (66, 10, 20))
    for start in range(0, 400, 80):
        ordinary.browse(scene, start, scene.subnet + 30 + start // 80, pages=1)
    for start in scene.times(0, 40, 10, 0.01):
        scene.connect(
            start, scene.subnet + 5, victim, 80, talk.request(scene, "/health", victim, talk.TOOL, size=20)
        )

    for host in range(1, 255):
        target = scene.subnet + host
        if target != attacker:
            scene.echo(
                30 + host / 100, attacker, target, bytes(8), bytes(8) if target in (victim, printer) else None
            )
    for port in range(1, 501):
        answer = SYN | ACK if port in (_TELNET, 80) else RST | ACK
        scene.knock(90 + port / 200, attacker, victim, port, answer=answer, source_port=40_000)
    for start in scene.times(150, 1500, 0.002):
        scene.knock(start, attacker, victim, 80)
    for start in scene.times(210, 30, 2, 0.1):
        scene.connect(start, attacker, victim, _TELNET, talk.plain_login(scene, _TELNET, [False], 0.5))
    _log_in(scene, 280, attacker, victim, _TELNET)
    scene.connect(340, victim, attacker, 4444, talk.shell(BACK, b"root@files:/# "), end="open")
    return scene.write(path)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        CAPTURE.write_bytes(lzma.compress(demo(Path(folder, "demo.pcap")).read_bytes()))
