"""The examples and commands that the README and docs/ show, read from their text."""

import re
import shutil

from tests.support import ROOT

PAGES = {path: path.read_text("utf-8") for path in [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]}
FENCE = re.compile(r"^ *```(\w*)\n(.*?)^ *```$", re.MULTILINE | re.DOTALL)
# These count even on a machine that lacks them.
_PROGRAMS = {"apt", "dask", "journalctl", "make", "pip", "python", "sensor", "sudo", "systemctl", "unzip"}


def blocks(language, page=""):
    """The fenced blocks of one page, or of all."""
    texts = [text for path, text in PAGES.items() if page in ("", path.name)]
    return [body for text in texts for kind, body in FENCE.findall(text) if kind == language]


def block_with(language, words):
    (found,) = [body for body in blocks(language) if words in body]
    return found


def lines_of(script):
    """Its commands, without comments and with continued lines joined."""
    lines = re.sub(r"\\\n\s*", "", script).splitlines()
    return [command for line in lines if (command := re.sub(r"(^|\s+)# .*", "", line).strip())]


def _is_command(span):
    program, _, arguments = re.sub(r"^([A-Z_]+=\S+ )+", "", span).partition(" ")
    if program.startswith("."):
        return (ROOT / program).is_file() and program.count("/") > 0 and not program.startswith(".venv")
    return bool(arguments) and (program in _PROGRAMS or bool(shutil.which(program)))


def commands_in(text):
    fenced = [line for kind, body in FENCE.findall(text) if kind == "sh" for line in lines_of(body)]
    spans = [" ".join(span.split()) for span in re.findall(r"`([^`]+)`", FENCE.sub("", text))]
    return {*fenced, *filter(_is_command, spans)}


COMMANDS = set().union(*map(commands_in, PAGES.values()))


def typed(command, substitutes=None):
    """A documented command, with what stands for the reader's own paths, hosts and ids replaced."""
    assert command in COMMANDS, f"the manual does not show: {command}"
    for shown, real in (substitutes or {}).items():
        command = command.replace(shown, str(real))
    return command


# What tests/packaging/test_deb.py runs. It fails if it leaves one out.
BUILD_TOOLS = "sudo apt install gcc libsystemd-dev make pkg-config python3-dev python3-venv"
OTHER_DISTRIBUTION = lines_of(block_with("sh", "/opt/risk-sensor"))
SERVICE_COMMANDS = {
    BUILD_TOOLS,
    "make deb",
    "sudo apt install ./dist/risk-sensor_*.deb",
    "sudo sensor status",
    "sensor status",
    "sensor status HOST",
    "sensor clear HOST",
    "sensor check",
    "sensor reload",
    "sensor report /var/log/sensor --output month.html",
    "sensor inspect 5eb7312e --events /var/log/sensor",
    "systemctl reload sensor",
    "systemctl edit sensor",
    "journalctl -u sensor",
    *OTHER_DISTRIBUTION,
}
