"""`sensor --pcap` and `sensor --interface`."""

import sys
from argparse import ArgumentParser, Namespace
from functools import partial

from sensor.commands.options import (
    add_capture_options,
    add_event_options,
    add_worker_options,
    chosen_workers,
    overrides,
)
from sensor.errors import SensorError, UsageError


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--interface", action="append", metavar="NAME", help="capture live; repeatable; also auto or any"
    )
    add_capture_options(parser, is_required=False)
    parser.add_argument(
        "--home-net", action="append", metavar="CIDR", help="one of your networks; repeatable"
    )
    add_event_options(parser)
    add_worker_options(parser)
    parser.add_argument(
        "--state", metavar="DIR", help="live: keep incidents, baseline and spool in this folder"
    )


def run(arguments: Namespace) -> int:
    if arguments.pcap and (arguments.interface or arguments.state):
        raise UsageError(f"give --pcap or {'--interface' if arguments.interface else '--state'}, not both")
    if not (arguments.pcap or arguments.interface or arguments.config):
        raise UsageError("give --pcap PATH or --interface NAME, or try 'sensor demo'; see 'sensor --help'")
    if arguments.report and not arguments.pcap:
        raise UsageError("--report needs --pcap; for live capture, run 'sensor report' on its event file")
    workers = chosen_workers(arguments)
    if workers and not arguments.pcap:
        raise UsageError("--jobs and --cluster need --pcap; live, run one sensor on each gateway")
    from sensor.settings import load_settings

    home = [net.strip() for given in arguments.home_net or () for net in given.split(",")]
    own = {
        "capture.interfaces": arguments.interface,
        "capture.filter": arguments.filter,
        "home_networks": home or None,
        "service.state_dir": arguments.state,
    }
    read_settings = partial(load_settings, arguments.config, overrides(arguments) | own)
    if workers:
        from sensor.parallel.replay import watch_each

        return watch_each(read_settings(), arguments.pcap, arguments.report, workers)
    if arguments.pcap:
        from sensor.running import watch

        return watch(read_settings(), arguments.pcap, arguments.report)
    if sys.platform != "linux":
        raise SensorError("live capture needs Linux; try: tcpdump -U -w - | sensor --pcap -")
    from sensor.service.daemon import serve

    return serve(read_settings, is_unattended=bool(arguments.config or arguments.state))
