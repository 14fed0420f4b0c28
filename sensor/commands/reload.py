"""`sensor reload`. Unlike SIGHUP, it waits for the outcome."""

from argparse import ArgumentParser, Namespace

from sensor.commands.options import add_daemon_options, daemon_config


def add_arguments(parser: ArgumentParser) -> None:
    add_daemon_options(parser)


def run(arguments: Namespace) -> int:
    from sensor.service.control import ask

    ask(daemon_config(arguments), arguments.state, "reload")
    return 0
