"""Time the web page in headless Chromium, from the click to the result, and take the manual's picture of it.

python benchmarks/page.py [--picture docs/web-page.png]
"""

import argparse
import re
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from playwright.sync_api import Page, sync_playwright

from common import write_simulation
from vib2sound.web.examples import EXAMPLES

APP = Path(__file__).parents[1] / "app.py"
RECORDINGS = [(2, 5, 1.5), (8, 7, 1.5), (2, 5, 0.001)]  # birds, microphones, mean pause in seconds


def time_upload(page: Page, path: Path) -> tuple[float, float]:
    """Seconds until the channels show, and from Separate until the result does."""
    page.reload()
    page.get_by_text("(simulated)").wait_for()
    page.get_by_role("tab", name="Your recording").click()
    began = time.perf_counter()
    page.locator("#upload input[type=file]").set_input_files(path)
    page.get_by_role("button", name="Separate", exact=True).click()
    clicked = time.perf_counter()
    page.locator("#summary").get_by_text(path.name).wait_for()
    return clicked - began, time.perf_counter() - clicked


def measure(page: Page, picture: Path | None) -> None:
    page.get_by_text("(simulated)").wait_for()
    for name in reversed(EXAMPLES):
        began = time.perf_counter()
        page.get_by_role("button", name=name).click()
        page.get_by_text(f"{name} (simulated)").wait_for()
        print(f"{name}: {time.perf_counter() - began:.1f} s")
    if picture:
        page.wait_for_timeout(1000)
        page.screenshot(path=picture)
    for birds, microphones, pause_s in RECORDINGS:
        with tempfile.TemporaryDirectory() as folder:
            write_simulation(path := Path(folder) / "group.wav", birds, microphones, 420, pause_s)
            times = "{:.1f} s to upload and show the channels, {:.1f} s to separate".format(*time_upload(page, path))
            print(f"7 minutes, {birds} birds, {microphones} microphones, pauses of {pause_s} s: {times}", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--picture", type=Path)
    args = parser.parse_args()
    with subprocess.Popen([sys.executable, "-u", APP], stdout=subprocess.PIPE, text=True) as app:
        try:
            address = next(found[0] for line in app.stdout or () if (found := re.search(r"http://\S+", line)))
            with sync_playwright() as driver:
                flags = ["--disable-background-networking"]
                browser = driver.chromium.launch(executable_path=shutil.which("chromium"), args=flags)
                page = browser.new_page(viewport={"width": 1200, "height": 1080})
                page.set_default_timeout(300_000)
                page.goto(address)
                measure(page, args.picture)
        finally:
            app.terminate()


if __name__ == "__main__":
    main()
