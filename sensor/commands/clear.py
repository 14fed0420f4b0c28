"""`sensor clear`."""

from argparse import ArgumentParser, Namespace

from sensor.commands.options import add_daemon_options, daemon_config


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("host", metavar="HOST", help="its IP address")
    add_daemon_options(parser)


def run(arguments: Namespace) -> int:
    from sensor.service.control import ask

    tier = ask(daemon_config(arguments), arguments.state, "clear", arguments.host)
    print(f"{arguments.host} is SAFE, was {tier}; its history is forgotten")
    return 0
