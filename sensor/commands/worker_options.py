"""`--jobs` and `--cluster`."""

from argparse import ArgumentParser, ArgumentTypeError, Namespace
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from sensor.parallel.workers import Workers

_MOST_JOBS = 1024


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
