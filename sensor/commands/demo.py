"""`sensor demo`."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from sensor.commands.options import add_event_options, overrides

CAPTURE = Path(__file__).parent.parent / "demo.pcap.xz"


def add_arguments(parser: ArgumentParser) -> None:
    add_event_options(parser)


def run(arguments: Namespace) -> int:
    from sensor.running import watch
    from sensor.settings import load_settings

    return watch(load_settings(None, overrides(arguments)), [str(CAPTURE)], arguments.report)
