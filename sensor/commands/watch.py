"""`sensor --pcap` and `sensor --interface`."""

from argparse import ArgumentParser, Namespace

from sensor.commands.options import add_capture_options, add_event_options, overrides
from sensor.errors import UsageError


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("--interface", action="append", metavar="NAME", help="capture live; repeatable")
    add_capture_options(parser, is_required=False)
    parser.add_argument(
        "--home-net", action="append", metavar="CIDR", help="one of your networks; repeatable"
    )
    add_event_options(parser)


def run(arguments: Namespace) -> int:
    from sensor.running import watch
    from sensor.settings import load_settings

    if arguments.pcap and arguments.interface:
        raise UsageError("give --pcap or --interface, not both")
    home = [net.strip() for given in arguments.home_net or () for net in given.split(",")]
    own = {
        "capture.interfaces": arguments.interface,
        "capture.filter": arguments.filter,
        "home_networks": home or None,
    }
    settings = load_settings(arguments.config, overrides(arguments) | own)
    if not arguments.pcap and not settings.capture.interfaces:
        raise UsageError("give --pcap PATH or --interface NAME, or try 'sensor demo'; see 'sensor --help'")
    return watch(settings, arguments.pcap)
