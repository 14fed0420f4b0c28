import shutil

import pytest

from tests.docs.reader import Reader, write_samples


@pytest.fixture(scope="session")
def samples(tmp_path_factory):
    write_samples(folder := tmp_path_factory.mktemp("samples"))
    return folder


@pytest.fixture
def reader(samples, tmp_path):
    return Reader(shutil.copytree(samples, tmp_path / "home"))
