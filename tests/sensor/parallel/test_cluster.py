"""`--cluster`, on a real scheduler with two workers, against local runs."""

import filecmp
import os
import signal
import socket
import subprocess
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress

import pytest

import sensor
from sensor.cli import main
from sensor.commands.demo import CAPTURE
from sensor.errors import SensorError
from sensor.parallel.workers import Workers
from tests.benchmarks.workloads import spoofed_syns
from tests.lab.dask_cluster import DaskCluster, wait_until
from tests.models.samples import as_lines, made_table, write_lines
from tests.support import SENSOR, parse_events, run_sensor

pytestmark = pytest.mark.xdist_group("dask")
IMPATIENT = os.environ | {"DASK_DISTRIBUTED__COMM__TIMEOUTS__CONNECT": "2s"}


@pytest.fixture(scope="module")
def shared_cluster(tmp_path_factory):
    with DaskCluster(tmp_path_factory.mktemp("dask")) as made:
        yield made


@pytest.fixture
def cluster(shared_cluster):
    shared_cluster.fill(2)
    return shared_cluster


@pytest.fixture(scope="module")
def flood(tmp_path_factory):
    path = tmp_path_factory.mktemp("flood") / "flood.pcap"
    spoofed_syns(path, 20_000)
    return path


def called(capfd, *words):
    return main(list(map(str, words))), *capfd.readouterr()


@contextmanager
def started(*words, **options):
    with subprocess.Popen([*SENSOR, *words], stderr=subprocess.PIPE, text=True, **options) as process:
        try:
            yield process
        finally:
            process.kill()


def test_a_replay_equals_a_local_one_though_a_worker_is_killed_midway(cluster, archive, flood, tmp_path):
    def doom(grave):
        """The first worker to deliver part of a capture's events is killed right after."""
        import distributed

        def put(*given, real=distributed.Queue.put, **named):
            real(*given, **named)
            with suppress(FileExistsError):
                os.symlink(distributed.get_worker().address, grave)  # noqa: PTH211
                os.kill(os.getpid(), signal.SIGKILL)

        distributed.Queue.put = put

    cluster.client.run(doom, tmp_path / "grave")
    words = ["--pcap", flood, archive, "--flows", "--output"]
    there = run_sensor(*words, tmp_path / "there", "--cluster", cluster.address)
    assert cluster.workers.pop(os.readlink(tmp_path / "grave")).wait(10) == -signal.SIGKILL  # noqa: PTH115
    here = run_sensor(*words, tmp_path / "here", "--jobs", 1)
    assert filecmp.cmp(tmp_path / "there", tmp_path / "here", shallow=False)
    assert there.status == here.status == 1
    assert there.stderr.splitlines() == [line for line in here.stderr.splitlines() if "compiling" not in line]
    assert "cut.pcap: cut off" in there.stderr


def test_folds_and_sweeps_equal_local_ones_though_a_worker_is_killed_midway(cluster, tmp_path, capfd):
    for seed, name in enumerate(["KDDTrain+.txt", "KDDTest+.txt"]):
        table = made_table(seed=seed)
        table.codes[::7] = 0  # so that every fold and setting has figures of its own
        write_lines(tmp_path / name, as_lines(table))
    words = ["reproduce", "rf-nra", "--data", tmp_path]

    def kill_one():
        wait_until(lambda: len(cluster.busy_workers()) == 2)
        cluster.kill(cluster.busy_workers()[0])

    with ThreadPoolExecutor(1) as thread:
        killing = thread.submit(kill_one)
        there = called(capfd, *words, "--cluster", cluster.address)
        killing.result()
    assert there[:2] == called(capfd, *words, "--jobs", 1)[:2]
    assert there[0] == 0


@pytest.mark.parametrize("recipe", ["best", "rf-nra"])
def test_a_bundle_equals_a_local_one(recipe, cluster, tmp_path, capfd):
    words = ["train", write_lines(tmp_path / "rows.csv", as_lines(made_table())), "--recipe", recipe]
    assert called(capfd, *words, "--output", tmp_path / "there", "--cluster", cluster.address)[0] == 0
    assert called(capfd, *words, "--output", tmp_path / "here", "--jobs", 1)[0] == 0
    assert (tmp_path / "there").read_bytes() == (tmp_path / "here").read_bytes()


def test_captures_named_by_relative_paths_give_the_local_table_and_bundle(
    cluster, archive, tmp_path, capfd, monkeypatch
):
    monkeypatch.chdir(archive)
    labels = write_lines(
        tmp_path / "labels",
        ["[[attack]]", 'type = "port_scan"', 'attackers = ["172.16.8.66"]', "end = 2026-03-01T09:02:00Z"],
    )
    for command in (["features"], ["train", "--labels", labels]):
        words = [*command, "--pcap", "a", "b", "--output"]
        assert called(capfd, *words, tmp_path / "there.csv", "--cluster", cluster.address)[0] == 0
        assert called(capfd, *words, tmp_path / "here.csv", *["--jobs", 1] * (len(command) == 1))[0] == 0
        assert (tmp_path / "there.csv").read_bytes() == (tmp_path / "here.csv").read_bytes()


@pytest.mark.skipif(not os.path.exists("/proc/self/cwd"), reason="needs Linux")  # noqa: PTH110
def test_a_file_that_workers_cannot_see_is_named_and_the_others_are_read(
    cluster, archive, capfd, monkeypatch
):
    monkeypatch.chdir(archive)
    hidden = "/proc/self/cwd/a/day.pcap"  # each process has a folder of its own there
    status, out, err = called(capfd, "--pcap", hidden, CAPTURE, "--cluster", cluster.address)
    assert status == 1
    assert f"{hidden}: the worker cannot read this file" in err
    assert parse_events(out)[-1]["sensor"]["stats"]["alerts"] == 6


def test_a_worker_of_another_version_is_refused_at_the_start_and_later(cluster):
    def pretend(version):
        import sensor

        sensor.__version__ = version

    message = r"the worker tcp://127.0.0.1:\d+ has sensor 0.0.1 and this command"
    try:
        with Workers(None, cluster.address) as workers:
            cluster.client.run(pretend, "0.0.1")
            with pytest.raises(SensorError, match=message):
                list(workers.map([os.getpid]))
        with pytest.raises(SensorError, match=message), Workers(None, cluster.address):
            pass
    finally:
        cluster.client.run(pretend, sensor.__version__)


def test_ctrl_c_frees_the_workers(cluster, flood, tmp_path):
    words = ["--pcap", *[flood] * 500, "--output", tmp_path / "out", "--cluster", cluster.address]
    with started(*words) as process:
        wait_until(lambda: (tmp_path / "out").exists() and (tmp_path / "out").stat().st_size)
        process.send_signal(signal.SIGINT)
        log = process.communicate(timeout=60)[1]
    assert (process.returncode, len(log.splitlines())) == (0, 1), log
    assert "stopped before" in log
    assert parse_events((tmp_path / "out").read_text())[-1]["event"]["action"] == "stats"
    wait_until(lambda: not cluster.busy_workers())


def test_the_loss_of_every_worker_and_then_of_the_scheduler_is_explained(cluster, flood, tmp_path):
    """It comes last, since it ends the cluster."""
    words = ["--pcap", *[flood] * 500, "--cluster", cluster.address, "--output"]
    with started(*words, tmp_path / "out", env=IMPATIENT) as process:
        wait_until(lambda: (tmp_path / "out").exists() and (tmp_path / "out").stat().st_size)
        for address in list(cluster.workers):
            cluster.kill(address)
        log = process.communicate(timeout=60)[1]
    assert process.returncode == 1
    assert "has had no workers for 2 s" in log
    assert parse_events((tmp_path / "out").read_text())[-1]["sensor"]["stats"]["packets"] % 20_000 == 0

    run = run_sensor(*words, tmp_path / "never", env=IMPATIENT)
    assert (run.status, (tmp_path / "never").exists()) == (1, False)
    assert f"start one with 'dask worker {cluster.address}'" in run.stderr

    cluster.fill(1)
    with started(*words, tmp_path / "last", env=IMPATIENT) as process:
        wait_until(cluster.busy_workers)
        cluster.client.close()
        cluster.scheduler.kill()
        log = process.communicate(timeout=60)[1]
    assert (process.returncode, len(log.splitlines())) == (1, 2), log
    assert f"lost the scheduler at {cluster.address}" in log


@pytest.mark.parametrize("form", ["tcp://127.0.0.1:{}", "smoke://127.0.0.1:{}"])
def test_a_scheduler_that_is_not_there_is_explained(form, capfd):
    import dask

    with socket.socket() as closed, dask.config.set({"distributed.comm.timeouts.connect": "0.3s"}):
        closed.bind(("127.0.0.1", 0))
        address = form.format(closed.getsockname()[1])
        status, out, err = called(capfd, "--pcap", CAPTURE, "--cluster", address)
    assert (status, out) == (1, "")
    assert f"cannot reach a Dask scheduler at {address}" in err
