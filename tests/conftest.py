"""What tests need from outside, and what happens when it is missing."""

import os
from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=60)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def data():
    """The folder of public data, with `captures/` and `tables/`."""
    folder = os.environ.get("SENSOR_TEST_DATA")
    if not folder:
        pytest.skip("set SENSOR_TEST_DATA to the folder of public captures and tables")
    return Path(folder).resolve()


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    report = yield
    if report.skipped and os.environ.get("SENSOR_TEST_NO_SKIPS"):
        report.outcome = "failed"
        report.longrepr = f"skips are failures here: {report.longrepr}"
    return report


@pytest.fixture
def lab(tmp_path):
    """Makes test hosts and starts programs, and ends them all afterwards."""
    from tests.lab.hosts import Lab

    made = Lab(tmp_path)
    with made.cleanup:
        yield made
