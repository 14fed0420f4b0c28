"""The command line: pick the command, run it, and turn failures into messages."""

import argparse
import atexit
import difflib
import gc
import os
import sys
from collections.abc import Sequence
from importlib import import_module
from types import ModuleType

from models.errors import ModelError
from sensor import __version__
from sensor.commands import SUMMARIES
from sensor.errors import SensorError, UsageError
from sensor.log import log

INTERRUPTED = 130
# These only talk to the daemon, and need not wait for Numba to load.
_ONLY_ASK = ("status", "clear", "reload")
_FITTING = ("train", "reproduce", "baseline")


def _bare_parser(command: str | None) -> argparse.ArgumentParser:
    if command:
        return argparse.ArgumentParser(prog=f"sensor {command}", description=SUMMARIES[command])
    parser = argparse.ArgumentParser(
        prog="sensor",
        description="Watch traffic and report how close each host is to being compromised.",
        epilog="commands (each has its own --help):\n"
        + "\n".join(f"  sensor {name:<11}{summary}" for name, summary in SUMMARIES.items()),
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("--version", action="version", version=f"sensor {__version__}")
    return parser


def parser_for(command: str | None) -> argparse.ArgumentParser:
    parser = _bare_parser(command)
    _module(command).add_arguments(parser)
    return parser


def _module(command: str | None) -> ModuleType:
    return import_module(f"sensor.commands.{command or 'watch'}")


def _run(words: list[str]) -> int:
    command = words.pop(0) if words and not words[0].startswith("-") else None
    if command is not None and command not in SUMMARIES:
        nearest = difflib.get_close_matches(command, SUMMARIES, n=1)
        hint = f"did you mean 'sensor {nearest[0]}'?" if nearest else "to replay a capture, use --pcap PATH"
        raise UsageError(f"unknown command '{command}'; {hint}")
    arguments = parser_for(command).parse_args(words)
    if command in _ONLY_ASK:
        return _module(command).run(arguments)

    if command not in _FITTING:  # BLAS's idle threads spin for a while, on cores that capture needs
        os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    from features.jit import cache_root, on_first_compile

    on_first_compile(
        lambda: log().info(f"compiling for this machine; later runs reuse the result in {cache_root()}")
    )
    return _module(command).run(arguments)


def main(argv: Sequence[str] | None = None) -> int:
    # By default, collections while importing and while exiting take a fifth of a short run.
    gc.set_threshold(500_000)
    atexit.register(gc.freeze)
    try:
        return _run(list(sys.argv[1:] if argv is None else argv))
    except (SensorError, ModelError) as error:
        log().error(str(error))
        return 2 if isinstance(error, UsageError) else 1
    except BrokenPipeError:
        # The reader has all it wanted, as with `| head`. Python would complain again while exiting.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 0
    except OSError as error:
        log().error(f"{error.filename}: {error.strerror}" if error.filename else str(error))
        return 1
    except KeyboardInterrupt:
        return INTERRUPTED
