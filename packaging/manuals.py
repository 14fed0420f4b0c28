"""Write the man page and shell completions under a `share` folder, from the command line's own parsers."""

import gzip
import sys
from argparse import ArgumentParser
from pathlib import Path

import shtab
from argparse_manpage.manpage import Manpage

from sensor import __version__
from sensor.cli import parser_for
from sensor.commands import SUMMARIES

_PATHS = {"FILE", "PATH", "DIR", "BUNDLE", "TABLE", "TARGET"}
_SECTIONS = {
    "files": "/etc/sensor/sensor.toml holds the service's settings, /var/log/sensor/events.json its events, "
    "and /var/lib/sensor its state. The manual is in /usr/share/doc/risk-sensor.",
    "exit status": "0: done, whatever was detected. 1: a failure, or input that could be read only in part. "
    "2: a wrong call or setting.",
}


def whole_parser() -> ArgumentParser:
    """The program itself builds only the parser of the command that it runs."""
    parser = parser_for(None)
    parser.epilog = None
    commands = parser.add_subparsers(title="commands")
    parsers = [
        commands.add_parser(
            name, help=summary, parents=[parser_for(name)], add_help=False, prog=f"sensor {name}"
        )
        for name, summary in SUMMARIES.items()
    ]
    for action in (action for each in (parser, *parsers) for action in each._actions):
        if action.metavar in _PATHS:
            action.complete = shtab.FILE
    return parser


def write(share: Path) -> None:
    parser = whole_parser()
    about = {"project_name": "risk-sensor", "version": __version__, "description": "network risk sensor"}
    page = Manpage(parser, format="single-commands-section", _data=about)
    for heading, text in _SECTIONS.items():
        page.add_section(heading, ">", text)
    for path, content in {
        "man/man1/sensor.1.gz": gzip.compress(str(page).encode(), mtime=0),
        "bash-completion/completions/sensor": shtab.complete(parser, "bash").encode(),
        "zsh/vendor-completions/_sensor": shtab.complete(parser, "zsh").encode(),
    }.items():
        (share / path).parent.mkdir(parents=True, exist_ok=True)
        (share / path).write_bytes(content)


if __name__ == "__main__":
    write(Path(sys.argv[1]))
