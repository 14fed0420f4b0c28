"""`sensor report`: event files as one HTML page."""

import sys
from argparse import ArgumentParser, Namespace
from pathlib import Path


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument(
        "events", nargs="+", metavar="EVENTS",
        help="files of JSON events, compressed or not; folders; or - for standard input",
    )  # fmt: skip
    parser.add_argument("--output", type=Path, required=True, metavar="FILE", help="the page to write")
    parser.add_argument(
        "--config", type=Path, metavar="FILE", help="show which alerts its allow-list would have silenced"
    )


def run(arguments: Namespace) -> int:
    from sensor.errors import SensorError
    from sensor.events.reading import EventFiles
    from sensor.log import log
    from sensor.progress import progress
    from sensor.reports.events.history import History
    from sensor.reports.events.page import events_page
    from sensor.reports.events.trial import Trial
    from sensor.reports.publish import check_destination
    from sensor.settings import load_settings
    from sensor.wording import counted

    files, history, trial = EventFiles(arguments.events), History(), None
    # An earlier page may lie in the folder of logs.
    files.files = [file for file in files.files if file in arguments.events or not file.endswith(".html")]
    check_destination(arguments.output, *map(Path, files.files), *filter(None, [arguments.config]))
    entries = load_settings(arguments.config, {}).allow
    with progress("reading", files.total_bytes) as advance:
        for event in files.events(advance=advance):
            history.add(event, None if files.current == "-" else files.current)
    for note in files.notes:
        log().warning(note)
    for failure in files.failures:
        log().error(failure)
    if not history.watches:
        raise SensorError("there are no events to report on, so no page was written")
    incidents = history.incidents()
    summary = counted(len(incidents), "incident") + (f", up to {incidents[0].tier.name}" if incidents else "")
    if arguments.config:
        alerts = [alert.event for incident in incidents for alert in incident.alerts]
        trial = Trial(arguments.config.name, entries, alerts)
        summary += (
            f"; the allow-list would have silenced {trial.silenced:,} of {counted(len(alerts), 'alert')}"
        )
    page = events_page(history, files.files, files.failures + files.notes, trial=trial)
    arguments.output.write_bytes(page)
    if sys.stderr.isatty() or trial:
        log().info(f"wrote {arguments.output}: {summary}")
    return 1 if files.failures else 0
