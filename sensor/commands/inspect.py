"""`sensor inspect`."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from sensor.errors import UsageError


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("id", metavar="EVENT_ID", help="an alert's or an incident's id, or the start of one")
    parser.add_argument(
        "--events", nargs="+", action="extend", required=True, metavar="FILE",
        help="event files or folders, or - for standard input",
    )  # fmt: skip
    parser.add_argument(
        "--pcap", nargs="+", action="extend", metavar="PATH",
        help="capture files or folders, or - (default: the evidence file that the alert names)",
    )  # fmt: skip
    parser.add_argument("--output", type=Path, metavar="FILE", help="save the packets, unmasked, as a pcap")


def run(arguments: Namespace) -> int:
    if not (prefix := arguments.id.strip().lower()):
        raise UsageError("the id is empty")
    if "-" in arguments.events and "-" in (arguments.pcap or ()):
        raise UsageError("standard input can give the events or the capture, not both")
    if arguments.output == Path("-"):
        raise UsageError("--output needs a file, since standard output carries the account")
    from sensor.packets.inspection import inspect

    return inspect(prefix, arguments.events, arguments.pcap, arguments.output)
