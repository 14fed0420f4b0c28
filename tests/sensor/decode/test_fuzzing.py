import ast
import os
import subprocess
import sys

from tests.support import ROOT


def test_cut_and_mutated_input_causes_no_crash_hang_or_read_out_of_bounds():
    """In another process, since Numba reads its flag once and a kernel that loops can only be killed."""
    mutations = int(os.environ.get("SENSOR_TEST_MUTATIONS", 20_000))
    done = subprocess.run(
        [sys.executable, "-m", "tests.fuzzing", str(mutations)], cwd=ROOT, capture_output=True, text=True,
        env=os.environ | {"NUMBA_BOUNDSCHECK": "1"}, timeout=240 + mutations / 1000,
    )  # fmt: skip
    assert done.returncode == 0, done.stderr
    counts = ast.literal_eval(done.stdout)
    assert counts["mutations"] >= mutations
    for outcome in ("flows", "cut_link_header", "cut_ip_header", "bad_ip_header", "bad_transport_header"):
        assert counts[outcome] > 100
