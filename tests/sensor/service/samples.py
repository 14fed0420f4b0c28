"""Stored samples of ordinary traffic, as the daemon would have left them."""

from functools import cache

import numpy as np

from sensor.service.learning import store_sample
from sensor.settings import Settings
from sensor.training.samples import sample_rows
from tests.support import ROOT


@cache
def demo_rows():
    return sample_rows([str(ROOT / "sensor/demo.pcap.xz")], (), Settings()).matrix.astype(np.float32)


def write_samples(folder, periods, rows=100):
    folder.mkdir(exist_ok=True)
    random = np.random.default_rng(0)
    for _ in range(periods):
        store_sample(folder, random.choice(demo_rows(), rows))
