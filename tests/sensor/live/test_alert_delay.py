"""How soon a live sensor alerts, by the events' own time. The servers here only recite their lines."""

import socket
import time

import pytest

from tests.lab import talk
from tests.lab.hosts import seconds_of
from tests.lab.scene import BACK, Scene


def converse(client, listener, address, says):
    with client.socket(socket.SOCK_STREAM) as near:
        near.connect((address, listener.getsockname()[1]))
        with listener.accept()[0] as far:
            for direction, payload, _ in says:
                (near, far)[direction].sendall(payload)
                (far, near)[direction].recv(len(payload), socket.MSG_WAITALL)


def flood(server, client, _listener):
    def knock():
        for _ in range(1500):
            with socket.socket() as refused:
                refused.connect_ex((server.address, 80))

    client.inside(knock)


def guess(server, client, listener):
    for _ in range(15):
        converse(client, listener, server.address, talk.plain_login(Scene(0), 21, [False]))
        time.sleep(0.2)


def shell(server, client, listener):
    converse(client, listener, server.address, talk.shell(BACK))


@pytest.mark.parametrize(
    ("attack", "port", "tier", "most_s"),
    [(flood, 21, "HIGH_RISK", 5), (guess, 21, "CRITICAL", 60), (shell, 4444, "COMPROMISED", 60)],
)
def test_an_attack_alerts_in_time(lab, attack, port, tier, most_s):
    server, client = lab.pair()
    listener = server.socket(socket.SOCK_STREAM, port=port)
    listener.listen()
    sensor = server.sensor("--interface", "eth0")
    began = time.time()
    attack(server, client, listener)
    alert = sensor.wait_for("alert")
    assert alert["sensor"]["tier"] == tier
    assert seconds_of(alert["@timestamp"]) - began < most_s
    sensor.stop()
