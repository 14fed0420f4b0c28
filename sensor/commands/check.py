"""`sensor check`."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from models.errors import ModelError
from sensor.commands.options import SERVICE_CONFIG
from sensor.errors import SensorError, UsageError
from sensor.log import printable


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--config", type=Path, metavar="FILE", help=f"default: {SERVICE_CONFIG}, if it exists"
    )
    parser.add_argument(
        "--interface", action="append", metavar="NAME", help="in place of those in the settings"
    )


def run(arguments: Namespace) -> int:
    from sensor.service.checks import checks
    from sensor.settings import load_settings

    config = arguments.config or (SERVICE_CONFIG if SERVICE_CONFIG.exists() else None)
    settings, status = load_settings(config, {"capture.interfaces": arguments.interface}), 0
    print(printable(f"ok      settings: {config or 'the defaults'}"))
    for subject, check in checks(settings):
        try:
            line = f"ok      {subject}: {check()}"
        except (SensorError, ModelError, OSError) as error:
            line = f"FAILED  {subject}: {getattr(error, 'strerror', None) or error}"
            status = max(status, 2 if isinstance(error, UsageError) else 1)
        print(printable(line), flush=True)
    return status
