"""Headless Chromium. `python -m tests.browser docs/report.png` takes the picture of the demo's report."""

import io
import shutil
import subprocess
import sys
import tempfile
from contextlib import contextmanager
from pathlib import Path

from PIL import Image
from playwright.sync_api import sync_playwright


@contextmanager
def chromium():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(
            executable_path=shutil.which("chromium"), args=["--disable-gpu", "--disable-quic"]
        )


def photograph_demo(picture):
    with tempfile.TemporaryDirectory() as folder, chromium() as browser:
        report = Path(folder, "demo.html")
        subprocess.check_output([sys.executable, "-m", "sensor", "demo", "--report", report])
        page = browser.new_page(viewport={"width": 1180, "height": 800})
        page.goto(report.as_uri())
        row = page.locator(".incident").nth(2).bounding_box()
        area = {"x": 0, "y": 0, "width": 1180, "height": row["y"] + row["height"]}
        shot = Image.open(io.BytesIO(page.screenshot(full_page=True, clip=area)))
    shot.convert("RGB").quantize(256, dither=Image.Dither.NONE).save(picture, optimize=True)


if __name__ == "__main__":
    photograph_demo(sys.argv[1])
