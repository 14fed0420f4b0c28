"""Prometheus metrics, on loopback."""

from collections.abc import Callable, Iterator
from typing import Any

from prometheus_client import CollectorRegistry, Metric, start_http_server
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily
from prometheus_client.registry import Collector

from models.tiers import Tier
from sensor.errors import SensorError


class _Figures(Collector):
    def __init__(self, overview: Callable[[], dict[str, Any]]) -> None:
        self._overview = overview

    def collect(self) -> Iterator[Metric]:
        overview = self._overview()
        counts = overview["stats"] | {"undecodable": sum(overview["stats"]["undecodable"].values())}
        gauges = {name: overview[name] for name in ("open_incidents", "hosts_at_risk")}
        gauges |= {"open_flows": counts.pop("open_flows"), "network_tier": Tier[overview["network_tier"]]}
        for family, values in ((CounterMetricFamily, counts), (GaugeMetricFamily, gauges)):
            for name, value in values.items():
                yield family(f"sensor_{name}", name.replace("_", " "), value)
        healthy = GaugeMetricFamily("sensor_sink_up", "whether the last write succeeded", labels=["target"])
        for sink in overview["sinks"]:
            healthy.add_metric([sink["target"]], not sink["problem"])
        yield healthy


def serve_metrics(port: int, overview: Callable[[], dict[str, Any]]) -> None:
    registry = CollectorRegistry()
    registry.register(_Figures(overview))
    try:
        start_http_server(port, "127.0.0.1", registry)
    except OSError as error:
        raise SensorError(f"cannot serve metrics on port {port}: {error.strerror}") from None
