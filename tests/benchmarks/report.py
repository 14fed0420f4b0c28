"""Time `sensor report` on a month of rotated logs, beside `zcat | grep` dropping the same flow lines.

python -m tests.benchmarks.report [INCIDENTS [FLOWS]]
"""

import shlex
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from tests.lab.logs import write_month

SENSOR = [sys.executable, "-m", "sensor"]
# Run from a small process, since a child's peak memory starts at its parent's.
_MEASURE = """import resource, subprocess, sys
subprocess.run(sys.argv[1], shell=True, check=True)
used = resource.getrusage(resource.RUSAGE_CHILDREN)
print(used.ru_utime + used.ru_stime, used.ru_maxrss >> 10)"""


def measured(name, command):
    began = time.monotonic()
    processor, megabytes = subprocess.check_output([sys.executable, "-c", _MEASURE, command]).split()
    print(f"{name}: {time.monotonic() - began:.1f} s, {float(processor):.1f} s of CPU, {int(megabytes)} MB")
    return float(processor)


def main(incidents=5000, flows=3_000_000):
    demo = subprocess.check_output([*SENSOR, "demo", "--flows"]).splitlines(keepends=True)
    sample = [line for line in demo if b'"action":"flow"' in line]
    with tempfile.TemporaryDirectory() as scratch:
        logs, page = Path(scratch, "logs"), Path(scratch, "month.html")
        logs.mkdir()
        write_month(logs, incidents, b"".join(sample[line % len(sample)] for line in range(flows // 30)))
        ours = measured("sensor report", shlex.join([*SENSOR, "report", str(logs), "--output", str(page)]))
        peer = measured("zcat | grep", f"""zcat -f {logs}/* | grep -vF '"action":"flow"' > {scratch}/rest""")
        print(f"{ours / peer:.2f} times the peer's CPU time; the page has {page.stat().st_size / 1e6:.1f} MB")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
