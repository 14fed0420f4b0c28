"""All the sinks of one run."""

from collections.abc import Sequence
from contextlib import ExitStack
from hashlib import blake2b
from pathlib import Path
from threading import Thread

from sensor.errors import SensorError
from sensor.events.envelope import Entry
from sensor.settings import Output, is_file_target
from sensor.sinks.health import Health
from sensor.sinks.routes import Destination, Route, route_for
from sensor.sinks.sink import Sink
from sensor.sinks.streams import AppendedFile, StandardOutput
from sensor.sinks.syslog import Announce, LocalSyslog, UdpSyslog, collector_of


class Outputs:
    """`spools` is the folder where events for TCP and TLS outlive the process."""

    def __init__(self, is_live: bool, spools: Path | None = None, announce: Announce | None = None) -> None:
        self._is_live, self._spools, self._announce = is_live, spools, announce
        self.sinks: dict[str, Sink] = {}
        self._retiring: dict[str, Thread] = {}
        self._retired: list[Health] = []

    def configure(self, output: Output) -> None:
        """All of it or, with an error, nothing. A sink that stays keeps its queue and its connection."""
        routes = {name: route_for(target, output) for name, target in output.by_name().items()}
        sinks = {}
        with ExitStack() as undo:
            for name, route in routes.items():
                sinks[name] = self.sinks.get(name) or self._open(name, route, output)
                if name not in self.sinks:
                    undo.callback(sinks[name].close)
            undo.pop_all()
        for name, sink in self.sinks.items():
            if name in routes:
                sink.route = routes[name]
            else:  # it may take seconds, which the scoring loop does not have
                self._retired.append(sink.health)
                self._retiring[name] = Thread(target=sink.close, name=f"closing {name}")
                self._retiring[name].start()
        self.sinks = sinks

    def put(self, events: Sequence[Entry], is_ending: bool = False) -> None:
        for sink in self.sinks.values() if events else ():
            sink.put(events, is_ending)

    def counters(self) -> dict[str, int]:
        healths = self._retired + [sink.health for sink in self.sinks.values()]
        return {
            "lost_events": sum(health.lost for health in healths),
            "write_failures": sum(health.failures for health in healths),
        }

    def close(self) -> None:
        for sink in self.sinks.values():
            sink.begin_closing()
        for sink in self.sinks.values():
            sink.close()

    def _open(self, name: str, route: Route, output: Output) -> Sink:
        if name in self._retiring:  # the two would share a spool
            self._retiring.pop(name).join()
        health = Health(name)
        try:
            return Sink(self._destination(name, route, health, output), route, health, self._is_live)
        except OSError as error:
            raise SensorError(f"cannot write events to {name}: {error.strerror or error}") from None

    def _destination(self, name: str, route: Route, health: Health, output: Output) -> Destination:
        if is_file_target(name):
            return AppendedFile(Path(name), self._is_live)
        if "://" not in name:
            return local_destination(name, self._is_live)
        collector = collector_of(name)
        if collector.scheme == "udp":
            return UdpSyslog(collector, self._announce)
        from sensor.sinks.forwarder import Forwarder
        from sensor.sinks.spool import Spool

        folder = self._spools / blake2b(name.encode(), digest_size=8).hexdigest() if self._spools else None
        spool = Spool(folder, output.spool_mb << 20)
        return Forwarder(collector, spool, route, health, self._is_live, self._announce)


def local_destination(name: str, is_live: bool) -> Destination:
    if name == "journal":
        from sensor.sinks.journal import Journal

        return Journal()
    return LocalSyslog() if name == "syslog" else StandardOutput(is_live)
