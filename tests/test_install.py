"""The package as users install it: outside the checkout, read-only, with an empty compile cache."""

import os
import shutil
import subprocess
import sys
import sysconfig

import pytest

from tests.support import ROOT, need_programs, parse_events, with_action

pytestmark = pytest.mark.xdist_group("install")


def run(*command, **options):
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True, timeout=900, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done


@pytest.fixture(scope="module")
def repository(tmp_path_factory):
    """The working tree as a repository of its own, so that nothing ignored can leak into a build."""
    need_programs("git")
    folder = tmp_path_factory.mktemp("repository")
    for name in run(
        "git", "ls-files", "--cached", "--others", "--exclude-standard", cwd=ROOT
    ).stdout.splitlines():
        if (ROOT / name).is_file():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(ROOT / name, folder / name)
    for command in (
        ["init"],
        ["add", "."],
        ["-c", "user.name=test", "-c", "user.email=test@example.org", "commit", "-m", "All"],
    ):
        run("git", *command, cwd=folder)
    return folder


def demo(environment, *wrapper):
    """Runs the demo from an environment, with a cache of its own."""
    variables = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
    variables["SENSOR_CACHE_DIR"] = str(environment.parent / "cache")
    done = run(*wrapper, environment / "bin/sensor", "demo", cwd=environment.parent, env=variables)
    assert with_action(parse_events(done.stdout), "escalation")
    return done.stderr


def test_a_wheel_installs_with_its_dependencies_and_compiles_only_once_when_read_only(repository, tmp_path):
    need_programs("unshare", "mount")
    if os.geteuid():
        pytest.skip("needs root, to mount the installation read-only")
    environment = tmp_path / "environment"
    run(sys.executable, "-m", "build", "--wheel", "--outdir", tmp_path, repository)
    run(sys.executable, "-m", "venv", environment)
    run(environment / "bin/pip", "install", "--no-compile", *tmp_path.glob("*.whl"))
    (record,) = environment.glob("lib/*/site-packages/risk_sensor-*/RECORD")
    installed = {line.split("/")[0] for line in record.read_text().splitlines()}
    assert installed == {"..", "features", "models", "sensor", record.parent.name}
    assert (record.parent.parent / "sensor/events/schema.json").is_file()

    read_only = ["unshare", "--mount", "sh", "-c", 'mount --bind -o ro "$0" "$0" && exec "$@"', environment]
    assert "compiling" in demo(environment, *read_only)
    assert demo(environment, *read_only) == ""


def test_a_git_url_installs(repository, tmp_path):
    environment = tmp_path / "environment"
    run(sys.executable, "-m", "venv", environment)
    run(environment / "bin/pip", "install", "--no-deps", f"git+file://{repository}")
    # The wheel's test installs the dependencies. Here they are borrowed, without this checkout's own entry.
    (packages,) = environment.glob("lib/*/site-packages")
    (packages / "borrowed.pth").write_text(sysconfig.get_path("purelib"))
    assert "compiling" in demo(environment)
