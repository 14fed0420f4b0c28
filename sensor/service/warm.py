"""Fill the compile cache with every kernel that the service uses. The package runs this at install."""

from threading import Event

from sensor.capacity import capacity_for
from sensor.capture.live import LiveSource
from sensor.pipeline import Pipeline, chosen_bundle
from sensor.service.recorder import load_kernels
from sensor.settings import Capture, Settings

if __name__ == "__main__":
    settings = Settings(capture=Capture(filter="ip"))
    capacity, stop = capacity_for(settings.memory_mb), Event()
    source = LiveSource(settings.capture, stop, capacity.ring_bytes)
    Pipeline(source, stop, settings, chosen_bundle(settings.model), capacity)
    load_kernels()
