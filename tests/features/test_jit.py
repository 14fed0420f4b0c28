"""The compile cache, on a copy of the decorator with two small modules beside it."""

import os
import shutil
import subprocess
import sys

import pytest

from tests.support import ROOT

_KERNEL = """
from features.jit import kernel, on_first_compile
from features.constant import ANSWER

@kernel
def answer():
    return ANSWER

on_first_compile(lambda: print("compiling", end=" "))
print(answer())
"""


@pytest.fixture
def ask(tmp_path):
    (tmp_path / "features").mkdir()
    for name in ("__init__.py", "jit.py"):
        shutil.copy(ROOT / "features" / name, tmp_path / "features")
    (tmp_path / "features/question.py").write_text(_KERNEL)

    def run(answer, **variables):
        (tmp_path / "features/constant.py").write_text(f"ANSWER = {answer}")
        variables = os.environ | {"SENSOR_CACHE_DIR": str(tmp_path / "cache")} | variables
        command = [sys.executable, "-B", "-c", "import features.question"]
        return subprocess.run(
            command, cwd=tmp_path, env=variables, capture_output=True, text=True, check=True
        ).stdout

    return run


def test_the_cache_is_reused_until_an_imported_file_or_a_flag_changes(ask):
    assert ask(1) == "compiling 1\n"
    assert ask(1) == "1\n"
    assert ask(2) == "compiling 2\n"
    assert ask(2, NUMBA_BOUNDSCHECK="1") == "compiling 2\n"
    assert ask(1) == "1\n"


def test_without_a_writable_cache_it_still_runs(ask):
    assert ask(1, SENSOR_CACHE_DIR=f"{os.devnull}/cache") == "compiling 1\n"
