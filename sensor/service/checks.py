"""Whether the daemon could work with some settings. Nothing is written, and no event is sent."""

import os
import sys
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

from sensor.assembly import filter_for
from sensor.errors import SensorError
from sensor.pipeline import chosen_bundle
from sensor.scoring import Policy
from sensor.settings import Output, Settings, Target, is_file_target
from sensor.sinks.link import Link
from sensor.sinks.outputs import local_destination
from sensor.sinks.routes import route_for
from sensor.sinks.syslog import collector_of


def _model(settings: Settings) -> str:
    bundle = Policy(chosen_bundle(settings.model), settings).bundle
    return f"{bundle.name} {bundle.version}; allow-list entries: {len(settings.allow):,}"


def _filter(expression: str) -> str:
    return expression if filter_for(expression) else "none"


def _interfaces(wanted: tuple[str, ...]) -> str:
    if sys.platform != "linux":
        raise SensorError("live capture needs Linux")
    from sensor.capture.interfaces import Survey, require_present

    require_present(wanted)
    watched = Survey().watched(wanted)
    if watched.absent or not watched.names:
        raise SensorError(f"{', '.join(watched.absent)} is down" if watched.absent else "none has an address")
    return ", ".join(watched.names.values())


def _permission() -> str:
    from sensor.capture.live import require_permission

    require_permission()
    return "this user may capture"


def _writable(path: Path, is_folder: bool) -> str:
    if path.exists() and path.is_dir() != is_folder:
        raise SensorError(f"{path} is {'not ' * is_folder}a folder")
    nearest = next(place for place in (path, *path.parents) if place.exists())
    if not is_folder and nearest not in (path, path.parent):
        raise SensorError(f"there is no folder {path.parent}")
    if not os.access(nearest, os.W_OK):
        raise SensorError(f"this user may not write to {nearest}")
    return "writable"


def _sink(target: Target, output: Output) -> str:
    route = route_for(target, output)
    if is_file_target(target.to):
        return _writable(Path(target.to).absolute(), is_folder=False)
    if "://" not in target.to:
        local_destination(target.to, True).close()
        return "available"
    collector = collector_of(target.to)
    if collector.scheme == "udp":
        collector.connect(None).close()
        return "there is a route; UDP cannot tell whether anything listens"
    Link(collector, route.tls, None).close()
    return "connected, certificate verified" if route.tls else "connected"


def checks(settings: Settings) -> Iterator[tuple[str, Callable[[], str]]]:
    """Each returns what it found, or raises."""
    yield "model", partial(_model, settings)
    yield "filter", partial(_filter, settings.capture.filter)
    yield "interfaces", partial(_interfaces, settings.capture.interfaces)
    yield "permission", _permission
    if folder := settings.service.state_dir:
        yield f"state {folder}", partial(_writable, Path(folder).absolute(), is_folder=True)
    if folder := settings.evidence.dir:
        yield f"evidence {folder}", partial(_writable, Path(folder).absolute(), is_folder=True)
    for name, target in settings.output.by_name().items():
        yield f"sink {name}", partial(_sink, target, settings.output)
