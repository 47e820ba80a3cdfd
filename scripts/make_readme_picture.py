"""Make docs/page.png: the web page at work, on the demo's drawings. It needs Playwright, and Chromium on PATH."""

import io
import re
import shutil
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from PIL import Image
from playwright.sync_api import sync_playwright

from expertgate import Bank, drawings
from expertgate.cli.demo import LEARNED, UNTAUGHT

PICTURE = Path(__file__).parents[1] / "docs/page.png"
MOST_BYTES = 150_000
ASKED = {"shapes": "star", "digits": "7", "fabrics": "checks", UNTAUGHT: "day"}
FLAGS = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update"]


def screenshot(chromium: str, address: str, files: list[Path]) -> Image.Image:
    with sync_playwright() as playwright, playwright.chromium.launch(executable_path=chromium, args=FLAGS) as browser:
        page = browser.new_page(viewport={"width": 1344, "height": 600}, device_scale_factor=1.5)
        page.goto(address)
        page.locator("#tasks h3").first.wait_for()
        page.locator("#files").set_input_files(files)
        page.get_by_text("3 answered, 1 unknown.").wait_for()
        page.locator(".unknown input").fill("landscapes / day")
        page.locator("#tasks summary").first.click()
        page.get_by_role("button", name="Teach 1 fix").wait_for()
        page.locator(".classes li").first.wait_for()
        return Image.open(io.BytesIO(page.screenshot(full_page=True))).convert("RGB")


def main() -> None:
    if not (chromium := shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")):
        sys.exit("there is no Chromium on PATH. Install it, and run this again.")
    with TemporaryDirectory() as folder:
        bank, files = Bank(Path(folder, "my-bank")), []
        for task in LEARNED:
            bank.learn(task, list(drawings.draw(task, per_class=20)))
        for number, (task, wanted) in enumerate(ASKED.items(), start=1):
            files.append(Path(folder, f"new-{number}.png"))
            next(picture for picture, label in drawings.draw(task, 1, seed=2) if label == wanted).save(files[-1])
        command = [sys.executable, "-m", "expertgate", "serve", bank.path, "--port=0", "--token=", "--allow-learning"]
        with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as server:
            try:
                address = next(found[0] for line in server.stderr if (found := re.search(r"http://127\S+", line)))
                picture = screenshot(chromium, address, files)
            finally:
                server.terminate()
    picture.quantize(256, Image.Quantize.MAXCOVERAGE, kmeans=1, dither=Image.Dither.NONE).save(PICTURE, optimize=True)
    if (size := PICTURE.stat().st_size) > MOST_BYTES:
        sys.exit(f"{PICTURE} takes {size:,} bytes, over {MOST_BYTES:,}. Lower the scale.")


if __name__ == "__main__":
    main()
