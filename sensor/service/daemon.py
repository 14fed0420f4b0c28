"""The live sensor. The scoring loop owns all risk state; other threads leave errands for it."""

import queue
import signal
import sys
import threading
import time
from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

from models.errors import ModelError
from sensor import __version__
from sensor.capacity import capacity_for
from sensor.capture.interfaces import require_present
from sensor.capture.live import LiveSource, require_permission
from sensor.delivery import deliver
from sensor.errors import SensorError
from sensor.events.envelope import Entry, Event
from sensor.events.size import fitted
from sensor.events.status import start_event
from sensor.log import log
from sensor.networks import inside_table
from sensor.pipeline import Pipeline, chosen_bundle, home_networks
from sensor.scoring import Policy
from sensor.service import control
from sensor.service.learning import BASELINE, Learner
from sensor.service.memory import Memory
from sensor.service.overview import host_overview, risk_overview, sink_overview
from sensor.service.recorder import Recorder
from sensor.service.reloading import Prepared, prepare, with_site_baseline
from sensor.service.state import StateFolder
from sensor.service.supervisor import Supervisor
from sensor.settings import Settings, learns
from sensor.signals import stop_on_signal
from sensor.sinks.outputs import Outputs

_CHORES_S = 1.0
_RATE_SAMPLES = 11


class Daemon:
    def __init__(
        self, settings: Settings, read_settings: Callable[[], Settings], stop: threading.Event,
        supervisor: Supervisor,
    ) -> None:  # fmt: skip
        self._read_settings, self._stop, self._supervisor = read_settings, stop, supervisor
        self._folder = StateFolder(Path(settings.service.state_dir)) if settings.service.state_dir else None
        path = self._folder.path if self._folder else None
        capacity, bundle = capacity_for(settings.memory_mb), chosen_bundle(settings.model)
        self._source = LiveSource(settings.capture, stop, capacity.ring_bytes)
        self.outputs = Outputs(True, path / "spool" if path else None, self._source.sieve.ignore)
        self.outputs.configure(settings.output)
        self.pipeline = Pipeline(self._source, stop, settings, with_site_baseline(bundle, settings), capacity)
        self._scoring, self._neighbours = self.pipeline.scoring, self._source.sieve.neighbours
        self._memory = Memory(self.pipeline, self._neighbours, self._folder)
        self._recorder = Recorder(self.pipeline.assembler, settings.evidence)
        self._learner = Learner(path, self._adopt_baseline) if path else None
        self._errands: queue.SimpleQueue[tuple[Callable[[], Any], Future[Any]]] = queue.SimpleQueue()
        self._pending: list[Entry] = []  # what errands have given rise to
        self._reloading = threading.Lock()
        self._home: object = None
        self._began = self._reported_at = time.monotonic()
        self._totals: deque[tuple[float, int, int]] = deque(maxlen=_RATE_SAMPLES)
        if path:
            control.listen(path, self._answer)
        if settings.service.metrics_port:
            from sensor.service.metrics import serve_metrics

            serve_metrics(settings.service.metrics_port, lambda: self._in_loop(self._overview))

    @property
    def _settings(self) -> Settings:
        return self._scoring.policy.settings

    def events(self, hangup: threading.Event) -> Iterator[list[Entry]]:
        chores_at = 0.0
        for events in self.pipeline.scored():
            self._pending = events
            if not chores_at:
                events += self._memory.restore()
                self._supervisor.ready()
            if self._learner and learns(self._settings) and self._scoring.latest:
                self._learner.draw(self._scoring.latest)
            if time.monotonic() >= chores_at:
                chores_at = time.monotonic() + _CHORES_S
                self._do_chores()
            if hangup.is_set():
                hangup.clear()
                threading.Thread(target=self._reload_unasked, name="reload", daemon=True).start()
            events += self._memory.handovers()
            answers = self._run_errands()
            self._recorder.note(events)
            self._memory.note(events)
            yield fitted(events)
            for answer in answers:  # only now, so that what a command reports as done has been saved
                answer()
        self._supervisor.stopping()
        if self._learner:
            self._learner.close()
        self._memory.save()
        self._recorder.close()
        # With saved state, open incidents go on in the next process.
        ended = () if self._folder else self._scoring.casebook.wind_up(self.pipeline.stamp_us)
        yield fitted([*ended, self._stats()])

    def _stats(self) -> Event:
        return self.pipeline.stats(self._own_counters())

    def _own_counters(self) -> dict[str, int]:
        return self.outputs.counters() | self._source.sieve.counters() | self._recorder.counters()

    def _do_chores(self) -> None:
        now, settings, watched = time.monotonic(), self._settings, self._source.watched
        self._scoring.interface_names = watched.names
        if self._home != (settings.home_networks, watched.networks):
            self._home = settings.home_networks, watched.networks
            self._scoring.evidence.inside = inside_table(home_networks(settings) or watched.networks)
        counts = self.pipeline.assembler.counters()
        self._totals.append((now, counts["packets"], counts["flows"]))
        if now - self._reported_at >= settings.output.stats_seconds:
            self._reported_at = now
            self._pending.append(self._stats())
        if self._learner and learns(settings):
            self._learner.attend(self._scoring.casebook.findings, settings.service.learning_period_seconds)
        failing = "".join(
            f"; {name} fails" for name, sink in self.outputs.sinks.items() if sink.health.problem
        )
        self._supervisor.alive(
            f"watching {self._source.current}: {self._rates()['packets']:,.0f} packets/s, "
            f"{counts['dropped']:,} dropped, network {self._scoring.hosts.network_tier.name}{failing}"
        )

    def _rates(self) -> dict[str, float]:
        seconds, packets, flows = (
            last - first for first, last in zip(self._totals[0], self._totals[-1], strict=True)
        )
        return {"packets": packets / max(seconds, 1), "flows": flows / max(seconds, 1)}

    def _in_loop(self, errand: Callable[[], Any]) -> Any:
        future: Future[Any] = Future()
        self._errands.put((errand, future))
        return future.result()

    def _run_errands(self) -> list[Callable[[], None]]:
        answers: list[Callable[[], None]] = []
        for _ in range(self._errands.qsize()):
            errand, future = self._errands.get()
            try:
                answers.append(partial(future.set_result, errand()))
            except (SensorError, ModelError) as error:
                future.set_exception(error)
        return answers

    def _answer(self, request: control.Request) -> Any:
        host = request.host
        if request.command == "reload":
            return self._reload()
        if request.command == "clear" and host:
            return self._in_loop(lambda: self._clear(host, request.user))
        return self._in_loop(
            lambda: host_overview(host, self._scoring, self._neighbours) if host else self._overview()
        )

    def _clear(self, host: str, user: int) -> str:
        if not (known := self._scoring.hosts.known().get(host)):
            raise SensorError(f"{host} has no tier or history to clear")
        tier = known.tier.name
        self._pending += self._memory.clear(host, f"'sensor clear' was run by user {user}")
        return tier

    def _overview(self) -> dict[str, Any]:
        settings, bundle, counts = self._settings, self._scoring.policy.bundle, self.pipeline.envelopes.counts
        baseline: dict[str, Any] = {"source": "file" if settings.model.baseline else "shipped"}
        if self._learner and learns(settings):
            is_learned = Path(settings.service.state_dir, BASELINE).exists()
            baseline = {"source": "site" if is_learned else "learning", **self._learner.status()}
        counters = self.pipeline.counters() | self._own_counters()
        return risk_overview(self._scoring, self._neighbours) | {
            "version": __version__,
            "model": f"{bundle.name} {bundle.version}",
            "uptime_seconds": round(time.monotonic() - self._began),
            "watching": self._source.current,
            "absent": self._source.watched.absent,
            "rates": self._rates(),
            "stats": counters | {"alerts": counts["alert"]},
            "sinks": sink_overview(self.outputs),
            "baseline": baseline,
        }

    def _reload_unasked(self) -> None:
        with suppress(SensorError):  # it has been logged
            self._reload()

    def _reload(self) -> None:
        with self._reloading:
            self._supervisor.reloading()
            try:
                prepared = prepare(self._read_settings(), self._scoring.policy)
                self._in_loop(lambda: self._put_in_force(prepared))
            except (SensorError, ModelError, OSError) as error:
                log().error(refusal := f"reload refused, the old settings stay: {error}")
                raise SensorError(refusal) from None
            finally:
                self._supervisor.ready()
        log().info("reloaded")

    def _put_in_force(self, prepared: Prepared) -> None:
        policy, pipeline = prepared.policy, self.pipeline
        self.outputs.configure(policy.settings.output)  # first, as the only step that can fail
        self._scoring.adopt(policy)
        self._recorder.configure(policy.settings.evidence)
        self._source.settings, pipeline.assembler.filter = policy.settings.capture, prepared.filter
        self._pending.append(
            start_event(pipeline.envelopes, pipeline.stamp_us, policy.bundle, True, "reload")
        )
        self._pending += self._memory.close_allowed()

    def _adopt_baseline(self) -> None:
        with self._reloading:
            policy = Policy(with_site_baseline(self._scoring.policy.bundle, self._settings), self._settings)
            self._in_loop(lambda: self._scoring.adopt(policy))


def serve(read_settings: Callable[[], Settings], is_unattended: bool) -> int:
    """Unattended, it waits for an interface that is missing. For a person, that is more likely a typo."""
    settings, supervisor, hangup = read_settings(), Supervisor(), threading.Event()
    if not (is_unattended or supervisor.is_present):
        require_present(settings.capture.interfaces)
    require_permission()
    deaths = []
    with stop_on_signal() as stop:

        def on_death(death: threading.ExceptHookArgs) -> None:
            deaths.append(death.thread.name if death.thread else "unknown")
            stop.set()
            threading.__excepthook__(death)

        threading.excepthook = on_death
        # On a terminal, a hang-up means that the person has left.
        is_personal = sys.stderr.isatty() and not is_unattended
        signal.signal(signal.SIGHUP, lambda *_: (stop if is_personal else hangup).set())
        daemon = Daemon(settings, read_settings, stop, supervisor)
        status = deliver(daemon.pipeline, daemon.events(hangup), daemon.outputs, stop)
    if deaths:
        raise SensorError(f"the thread '{deaths[0]}' died, so the sensor has stopped")
    return status
