"""Options that several commands share."""

from argparse import ArgumentParser, ArgumentTypeError, Namespace
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from sensor.parallel.workers import Workers

SERVICE_CONFIG = Path("/etc/sensor/sensor.toml")
_MOST_JOBS = 1024


def add_capture_options(parser: ArgumentParser, is_required: bool) -> None:
    parser.add_argument(
        "--pcap", nargs="+", action="extend", required=is_required, metavar="PATH",
        help="capture files or folders, or - for standard input",
    )  # fmt: skip
    parser.add_argument("--filter", metavar="BPF", help="read only the packets that match, as in tcpdump")
    parser.add_argument("--config", type=Path, metavar="FILE", help="settings, in TOML")


def add_event_options(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--output", action="append", metavar="TARGET",
        help="-, a file, syslog, journal, or udp://, tcp:// or tls://HOST:PORT; repeatable (default: -)",
    )  # fmt: skip
    parser.add_argument(
        "--format", choices=("json", "cef", "text"), help="default: text on a terminal, otherwise json"
    )
    parser.add_argument("--flows", action="store_const", const=True, help="also report every finished flow")
    parser.add_argument("--model", metavar="BUNDLE", help="a model bundle in place of the default")
    parser.add_argument("--baseline", metavar="FILE", help="an ANRAD baseline in place of the model's")
    parser.add_argument(
        "--report", type=Path, metavar="PAGE", help="after a replay, also write its events as one HTML page"
    )


def _job_count(text: str) -> int:
    if not (text.isdecimal() and 1 <= int(text) <= _MOST_JOBS):
        raise ArgumentTypeError(f"{text} is not between 1 and {_MOST_JOBS}")
    return int(text)


def add_worker_options(
    parser: ArgumentParser, jobs: str = "read each capture by itself, N at a time"
) -> None:
    either = parser.add_mutually_exclusive_group()
    either.add_argument("--jobs", type=_job_count, metavar="N", help=jobs)
    either.add_argument(
        "--cluster", metavar="ADDRESS", help="as --jobs, on the workers of a trusted Dask scheduler"
    )


def chosen_workers(arguments: Namespace) -> "Workers | None":
    if arguments.jobs is None and arguments.cluster is None:
        return None
    from sensor.parallel.workers import Workers

    return Workers(arguments.jobs, arguments.cluster)


def add_daemon_options(parser: ArgumentParser) -> None:
    """How a command finds the running sensor."""
    parser.add_argument(
        "--config", type=Path, metavar="FILE", help=f"its settings (default: {SERVICE_CONFIG})"
    )
    parser.add_argument("--state", metavar="DIR", help="its state folder, if the settings do not name it")


def daemon_config(arguments: Namespace) -> Path | None:
    return arguments.config or (SERVICE_CONFIG if not arguments.state and SERVICE_CONFIG.exists() else None)


def overrides(arguments: Namespace) -> dict[str, object]:
    """The event options, under the names of the settings that they replace."""
    return {
        "output.targets": arguments.output,
        "output.format": arguments.format,
        "output.flows": arguments.flows,
        "model.bundle": arguments.model,
        "model.baseline": arguments.baseline,
    }
