"""Redraws the pictures in the docs from real reports: python examples/make_figures.py [FOLDER]

It needs the `test` extra, and Chromium or Chrome on the PATH.
"""

import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from playwright.sync_api import Browser, Locator, Page, sync_playwright

ROOT = Path(__file__).resolve().parent.parent
# One class is asked for more than its labels can show, so that there is a failure to explain.
DIGITS = """layers:
  digits:
    scores: digits.csv
    precision: 0.95
    shipped_threshold: 0.85
    classes:
      0: {precision: 0.99}
"""
# A target that the iris model can hold, so that there is an operating point to show.
IRIS = "layers: {iris: {scores: iris.csv, columns: {score: margin}, positive: virginica, precision: 0.55}}"


def report(browser: Browser, config: Path, file: Path, width: int) -> Page:
    options = [f"--shipgate-config={config}", f"--shipgate-report=html:{file}"]
    subprocess.run([sys.executable, "-m", "pytest", "-q", *options, str(config)], cwd=config.parent, check=False)
    page = browser.new_page(viewport={"width": width, "height": 1200}, color_scheme="light")
    page.set_default_timeout(120_000)
    page.goto(file.as_uri())
    return page


def opened(page: Page, name: str) -> Locator:
    page.get_by_role("button", name=name, exact=True).dispatch_event("click")  # a real click would leave hover marks
    detail = page.locator(".detail[aria-busy=false]")
    detail.wait_for()
    return detail


def main(folder: Path) -> None:
    program = next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None)
    with tempfile.TemporaryDirectory() as name, sync_playwright() as playwright:
        scratch, browser = Path(name), playwright.chromium.launch(executable_path=program)

        shutil.copytree(ROOT / "examples/scores", scratch, dirs_exist_ok=True)
        (scratch / "shipgate.yaml").write_text(DIGITS)
        page = report(browser, scratch / "shipgate.yaml", scratch / "digits.html", 1180)
        plots = opened(page, "1").locator(".plots").bounding_box()
        assert plots is not None
        height = plots["y"] + plots["height"]
        page.screenshot(path=folder / "report.png", clip={"x": 0, "y": 0, "width": 1180, "height": height})

        (scratch / "shipgate.yaml").write_text(IRIS)
        page = report(browser, scratch / "shipgate.yaml", scratch / "iris.html", 1500)
        opened(page, "virginica").locator("figure").first.screenshot(path=folder / "iris-curve.png")


if __name__ == "__main__":
    main(Path(sys.argv[1]) if len(sys.argv) > 1 else ROOT / "docs/images")
