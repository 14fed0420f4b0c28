"""The Debian package, in a fresh Debian tree under a real systemd, by the manual's own commands."""

import json
import re
import subprocess
import sys
from pathlib import Path

import pytest

from tests.docs.checkout import copy_checkout
from tests.docs.manual import BUILD_TOOLS, OTHER_DISTRIBUTION, SERVICE_COMMANDS, typed
from tests.lab.hosts import EventFile, Host, wait_until
from tests.support import need_programs, with_action

PACKAGES = "systemd,systemd-sysv,python3,python3-venv,libpcap0.8,logrotate,sudo"
BUILD_PACKAGES = ("libsystemd-dev", "python3-dev", "python3-venv")


def debian_source():
    """The release and mirror that this machine's apt uses, since the package is built for that release."""
    release = re.search(r"VERSION_CODENAME=(\w+)", Path("/etc/os-release").read_text())[1]
    query = ["apt-get", "indextargets", "--format", "$(REPO_URI)", "Origin: Debian", f"Codename: {release}"]
    mirrors = subprocess.check_output(query, text=True).split()
    if not mirrors:
        pytest.skip("needs Debian, after apt-get update")
    return release, mirrors[0]


def next_release(package, folder):
    """The same files under a higher version."""
    folder.mkdir()
    script = f"""
        cp {package} next.deb; dpkg-deb --control next.deb control
        sed -i 's/^Version: .*/&+next/' control/control
        tar -C control -cf control.tar .; ar r next.deb control.tar; mv next.deb {package}
    """
    subprocess.run(["sh", "-ec", script], cwd=folder, check=True)


@pytest.fixture
def machine(lab, tmp_path, monkeypatch):
    """Its inside, its network as the lab's tools see it, and its root folder. /srv/sensor is a checkout."""
    outer = lab.host()
    need_programs("debootstrap", "systemd-nspawn", "dpkg-deb", "make", "ar", "gcc", "pkg-config")
    if subprocess.run(["dpkg", "--status", *BUILD_PACKAGES], capture_output=True).returncode:
        pytest.skip(f"needs the packages {', '.join(BUILD_PACKAGES)}")
    tree, (release, mirror) = tmp_path / "tree", debian_source()
    checkout = copy_checkout(tmp_path / "checkout")
    lab.cleanup.callback(subprocess.run, ["rm", "-rf", "--one-file-system", tree, checkout])
    options = ["--variant=minbase", f"--include={PACKAGES}", release, tree, mirror]
    # In a mount namespace of its own, so that an interrupted run leaves nothing mounted.
    bootstrap = lab.start("unshare", "--mount", "debootstrap", *options, stdout=subprocess.DEVNULL)
    monkeypatch.setenv("DEB_COMPRESSION", "none")
    subprocess.run(typed("make deb"), shell=True, cwd=checkout, check=True, timeout=900)
    # The container has no network, so its pip gets a folder of wheels in place of an index.
    wheels = [
        sys.executable,
        "-m",
        "pip",
        "wheel",
        "--quiet",
        "--wheel-dir=wheels",
        "setuptools",
        ".[systemd]",
    ]
    subprocess.run(wheels, cwd=checkout, check=True, timeout=900)
    assert bootstrap.wait(900) == 0
    checkout.rename(tree / "srv/sensor")
    (tree / "etc/pip.conf").write_text(
        "[install]\nno-index = yes\nfind-links = /srv/sensor/wheels\ncompile = no\n"
    )
    (tree / "etc/apt/apt.conf.d/yes").write_text('APT::Get::Assume-Yes "true";\n')
    (tree / "etc/dpkg/dpkg.cfg.d/quick").write_text("force-unsafe-io\n")
    (tree / "etc/hosts").write_text("127.0.0.1 localhost tree\n")  # sudo looks the machine's name up
    (tree / "etc/hostname").write_text("tree\n")

    options = ["--quiet", "--private-network", "--register=no", "--keep-unit", "--console=passive", "-b"]
    nspawn = outer.start("systemd-nspawn", *options, "-D", tree)

    def first_process():
        assert nspawn.poll() is None
        children = Path(f"/proc/{nspawn.pid}/task/{nspawn.pid}/children").read_text().split()
        return next((pid for pid in children if Path(f"/proc/{pid}/root/run/systemd/private").exists()), None)

    pid = wait_until(first_process, "systemd to boot")
    lab.cleanup.callback(nspawn.wait, 120)
    lab.cleanup.callback(nspawn.terminate)
    clean = ["env", "-i", "PATH=/usr/sbin:/usr/bin", "HOME=/root"]
    return Host(lab, pid, ["--all", "--root", "--wd", *clean]), Host(lab, pid, ["--net"]), tree


def test_the_package_installs_alerts_reloads_recovers_and_upgrades(lab, machine, tmp_path):
    (inside, network, tree), visitor = machine, lab.host()
    lab.wire(network, "eth0", "10.9.0.1", visitor, "10.9.0.2")
    events, settings = EventFile(tree / "var/log/sensor/events.json"), tree / "etc/sensor/sensor.toml"

    not_run = SERVICE_COMMANDS - {"make deb"}

    def manual(command, substitutes=None, frame="{}"):
        not_run.discard(command)
        return inside.run(f"cd /srv/sensor; {frame.format(typed(command, substitutes))}")

    def shown(name):
        return inside.run(f"systemctl show sensor --value -p {name}").strip()

    def journal(*matches):
        return inside.run(f"journalctl --no-pager -o cat {' '.join(matches)}")

    def wait_for(action, count=1):
        wait_until(lambda: len(with_action(events(), action)) >= count, lambda: journal("-u sensor"), 120)
        return with_action(events(), action)[count - 1]

    # Only simulated, for want of a network. The package was built outside, with these same tools.
    assert "Inst libsystemd-dev" in manual(BUILD_TOOLS, frame="{} --simulate")
    manual("sudo apt install ./dist/risk-sensor_*.deb")
    assert "eth0" in manual("sudo sensor status")
    assert "Started sensor.service" in manual("journalctl -u sensor")
    assert shown("ActiveState") == "active", journal("-u sensor")
    assert "compiling" not in journal("-u sensor")
    process = inside.run(f"cat /proc/{shown('MainPID')}/status")
    assert not re.search(r"Uid:\s+0\b", process)
    assert re.findall(r"Cap(?:Eff|Bnd):\s+0+(\w+)", process) == ["2000", "2000"]  # bit 13, CAP_NET_RAW
    exposure = inside.run("systemd-analyze security --offline=true /lib/systemd/system/sensor.service")
    assert float(re.search(r"exposure level for sensor.service: ([\d.]+)", exposure)[1]) <= 2.0
    assert "FAILED" not in manual("sensor check")
    assert (tree / "usr/share/man/man1/sensor.1.gz").exists()
    completion = ". /usr/share/bash-completion/completions/sensor; complete -p sensor"
    assert "sensor" in inside.run(f"bash -c '{completion}'")

    # A bad reload fails and says why. A good one adds the journal as a sink, and evidence capture.
    shipped = settings.read_text()
    settings.write_text(shipped.replace("#threshold", "treshold"))
    inside.run("! systemctl reload sensor")
    wait_until(lambda: "the nearest is 'risk.threshold'" in journal("-u sensor -p err"), "the reason")
    edited = shipped.replace('events.json"]', 'events.json", "journal"]')
    settings.write_text(edited := edited.replace('#dir = ""', 'dir = "/var/log/sensor/evidence"'))
    manual("systemctl reload sensor")
    wait_for("reload")
    manual("sensor reload")
    wait_for("reload", 2)

    visitor.scan(network)
    alert = wait_for("alert")
    assert (alert["source"]["ip"], alert["sensor"]["tier"]) == (visitor.address, "MODERATE_RISK")
    matches = ("SENSOR_ACTION=alert", "SENSOR_TIER=MODERATE_RISK", f"SENSOR_SOURCE={visitor.address}")
    assert json.loads(wait_until(lambda: journal(*matches), "the journal")) == alert
    wait_until(lambda: re.match("watching eth0: .* MODERATE_RISK", shown("StatusText")), "the status line")
    assert visitor.address in manual("sensor status")
    assert "port_scan" in manual("sensor status HOST", {"HOST": visitor.address})
    manual("sensor report /var/log/sensor --output month.html")
    assert alert["event"]["id"] in (tree / "srv/sensor/month.html").read_text()

    # The service's group may read the evidence, and nobody else.
    visitor.send(network, 9000, packets=3)
    evidence, stranger = alert["sensor"]["evidence"]["file"], "setpriv --reuid=nobody --clear-groups"
    wait_until(lambda: (tree / evidence[1:]).stat().st_size > 24, "packets in the evidence")
    inside.run(f"! {stranger} --regid=nogroup cat {evidence}")
    assert "compiling" not in journal("-u sensor")
    account = manual(
        "sensor inspect 5eb7312e --events /var/log/sensor",
        {"5eb7312e": alert["event"]["id"][:8]},
        f"{stranger} --regid=sensor env HOME=/tmp {{}} 2>&1",
    )
    assert re.search(r"(?s)\d+ packets, .*install tshark \(on Debian", account), account

    inside.run(f"kill -STOP {shown('MainPID')}")
    wait_for("start", 2)
    assert "Watchdog timeout" in journal("-u sensor")

    inside.run("logrotate --force /etc/logrotate.d/sensor")
    events = EventFile(events.path)
    inside.run(
        "cp /usr/lib/risk-sensor/lib/*/site-packages/models/default.bundle /var/lib/sensor/baseline.bundle"
    )
    next_release(next(tree.glob("srv/sensor/dist/*.deb")), tmp_path / "next")
    manual("sudo apt install ./dist/risk-sensor_*.deb")
    assert inside.run("dpkg-query -W risk-sensor").endswith("+next\n")
    wait_for("start")
    assert settings.read_text() == edited
    status = json.loads(inside.run("sensor status --json"))
    assert status["baseline"]["source"] == "site"
    assert {host["host"] for host in status["hosts"]} == {network.address, visitor.address}
    assert not with_action(events(), "alert")

    manual("sensor clear HOST", {"HOST": visitor.address})
    assert wait_for("clear")["sensor"]["subject"] == visitor.address

    # The editor is a copy of a ready file, and `script` supplies the terminal that systemctl asks for.
    (tree / "srv/more.conf").write_text("[Service]\nMemoryMax=2G\n")
    manual("systemctl edit sensor", frame="SYSTEMD_EDITOR='cp /srv/more.conf' script -qec '{}' /dev/null")
    assert shown("MemoryMax") == str(2 << 30)

    inside.run("dpkg --purge risk-sensor")
    assert not [path for path in ("usr/lib/risk-sensor", "var/lib/sensor") if (tree / path).exists()]

    # The recipe for other distributions, with nothing of the package left to help it.
    inside.run(
        "userdel sensor; rm -rf /var/log/sensor /var/cache/sensor /etc/systemd/system/sensor.service.d"
    )
    events = EventFile(events.path)
    for command in OTHER_DISTRIBUTION:
        manual(command)
    assert (shown("ActiveState"), shown("UnitFileState")) == ("active", "enabled"), journal("-u sensor")
    visitor.scan(network)
    assert wait_for("alert")["source"]["ip"] == visitor.address
    assert visitor.address in manual("sudo sensor status")
    assert not not_run
