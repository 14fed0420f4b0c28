"""Record real clients talking to real servers between test hosts. Needs root."""

import signal
import subprocess
from pathlib import Path
from typing import NamedTuple

from sensor.training.labels import Attack
from tests.lab.hosts import Lab, wait_until
from tests.support import need_programs

_PROGRAMS = "nginx sshd ssh vsftpd socat telnetd telnet dnsmasq dig curl nmap ping tcpdump"
_RECORDER = "tcpdump -Z root -B 65536 --immediate-mode -i any -w"
_FILES = {
    "nginx.conf": "daemon off; master_process off; pid nginx.pid; error_log stderr; events {{}}"
    "http {{ access_log off; server {{ listen 80; root {folder}/site; }} }}",
    "sshd.conf": "HostKey {folder}/key\nAuthorizedKeysFile {folder}/key.pub\nStrictModes no\nPidFile none\n"
    "MaxStartups 100\nUsePAM no\nForceCommand uname -a; df\n",
    "vsftpd.conf": "listen=YES\nanonymous_enable=YES\nlocal_enable=YES\nanon_root={folder}/site\n"
    "ftp_username=daemon\nsecure_chroot_dir={folder}/empty\nisolate=NO\nisolate_network=NO\nseccomp_sandbox=NO\n",
    "askpass": "#!/bin/sh\necho not-the-password\n",
}
_SERVERS = {
    80: "nginx -e stderr -p {folder} -c nginx.conf",
    22: "/usr/sbin/sshd -D -f {folder}/sshd.conf",
    21: "vsftpd {folder}/vsftpd.conf",
    23: "socat TCP-LISTEN:23,fork,reuseaddr EXEC:/usr/sbin/telnetd,nofork",
    53: "dnsmasq -k -C /dev/null --no-resolv --no-hosts --pid-file= --address=/test/10.9.0.1",
}
_SSH = "ssh -F /dev/null -o StrictHostKeyChecking=no -o UserKnownHostsFile=/dev/null"
_WRONG_SSH = (
    f"SSH_ASKPASS_REQUIRE=force SSH_ASKPASS=$F/askpass {_SSH} -o PubkeyAuthentication=no nobody-here@$S"
)
_WRONG_FTP = "curl -s -u nobody-here:not-the-password ftp://$S/"
_WRONG_TELNET = "(sleep 2; echo nobody-here; sleep 2; echo not-the-password; sleep 6) | telnet $S"
# What each client does, and the alert that it should raise. $S is the server and $F the folder of files.
CLIENTS = {
    "pages": ("for n in $(seq 80); do curl -s --resolve site.test:80:$S site.test/$n.html; done", None),
    "health checks": ("for n in $(seq 40); do curl -s $S/1.html; sleep 0.3; done", None),
    "scripted ssh": (f"for n in $(seq 12); do {_SSH} -i $F/key root@$S; sleep 0.5; done", None),
    "a mistyped password": (f"{_WRONG_SSH}; {_SSH} -i $F/key root@$S; {_WRONG_FTP}; {_WRONG_TELNET}", None),
    "downloads": ("curl -s ftp://$S/[1-40].html", None),
    "look-ups": ("for n in $(seq 60); do dig @$S www.site$n.test; done", None),
    "pings": ("ping -c 50 -i 0.2 $S; ping -c 5 -i 0.2 -s 1400 $S", None),
    "a dead service": ("for n in $(seq 40); do curl -s $S:8080; sleep 0.3; done", None),
    "a connect scan": ("nmap -n -Pn -sT -p 1-300 $S", "port_scan"),
    "a UDP scan": ("nmap -n -Pn -sU --max-retries 0 --min-rate 200 -p 1000-1200 $S", "port_scan"),
    "missing pages": ("for n in $(seq 150); do curl -s $S/admin/$n.php; done", "web_scan"),
    "odd queries": ('for n in $(seq 6); do curl -s "$S/1.html?id=$n\'+or+1=1--"; done', "web_sqli"),
    "wrong ssh passwords": (f"for n in $(seq 16); do {_WRONG_SSH}; done", "guess_ssh"),
    "wrong ftp passwords": (f"for n in $(seq 16); do {_WRONG_FTP} & sleep 0.3; done; wait", "guess_ftp"),
    "wrong telnet passwords": (
        f"for n in $(seq 14); do {_WRONG_TELNET} & sleep 0.3; done; wait",
        "guess_password",
    ),
    "data in names": (
        "for n in $(seq 40); do dig @$S TXT $(head -c 30 /dev/urandom | base32).t.data.test; done",
        "dns_tunnel",
    ),
}


def _start_servers(server, folder):
    for name in ("site", "empty"):
        (folder / name).mkdir()
    for number in range(1, 81):
        (folder / f"site/{number}.html").write_text("<p>A page.</p>\n" * (number * 37 % 400 + 1))
    for name, text in _FILES.items():
        (folder / name).write_text(text.format(folder=folder))
    (folder / "askpass").chmod(0o755)
    # The servers' own records of logins stay in this host's private mounts.
    server.run(f"ssh-keygen -q -t ed25519 -N '' -f {folder}/key; mount -t tmpfs none /var/log")
    server.run("mount -t tmpfs none /run; mkdir /run/sshd")
    for port, command in _SERVERS.items():
        server.start(*command.format(folder=folder).split(), stderr=subprocess.DEVNULL)
        wait_until(lambda: server.run(f"ss -Hltn sport = {port}"), command)  # noqa: B023


class Recording(NamedTuple):
    path: Path
    addresses: dict  # of each client

    @property
    def attacks(self):
        kinds = {self.addresses[name]: kind for name, (_, kind) in CLIENTS.items() if kind}
        return [Attack(type=kind, attackers=(address,)) for address, kind in kinds.items()]


def record(folder):
    need_programs(*_PROGRAMS.split())
    lab = Lab(folder)
    capture = lab.folder / "recording.pcap"
    with lab.cleanup:
        server, clients = lab.host(), {name: lab.host() for name in CLIENTS}
        for number, client in enumerate(clients.values()):
            lab.wire(server, f"to{number}", f"10.9.{number}.1", client, f"10.9.{number}.2")
        _start_servers(server, lab.folder)
        recorder = server.start(*_RECORDER.split(), capture, stderr=subprocess.PIPE)
        assert any(b"listening" in line for line in recorder.stderr)
        quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
        running = [
            client.start(
                "env", f"S=10.9.{number}.1", f"F={lab.folder}", "sh", "-c", CLIENTS[name][0], **quiet
            )
            for number, (name, client) in enumerate(clients.items())
        ]
        for process in running:
            process.wait(180)
        recorder.send_signal(signal.SIGINT)
        recorder.wait(60)
    return Recording(capture, {name: client.address for name, client in clients.items()})
