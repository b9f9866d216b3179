import shutil
from pathlib import Path

import pytest

from pytest_shipgate.reports.html import render_html


@pytest.fixture(scope="package")
def browser():
    api = pytest.importorskip("playwright.sync_api")
    with api.sync_playwright() as playwright:
        programs = ("chromium", "chromium-browser", "google-chrome", playwright.chromium.executable_path)
        if not (program := next(filter(None, map(shutil.which, programs)), None)):
            pytest.skip("there is no Chromium")
        browser = playwright.chromium.launch(executable_path=program)
        yield browser
        browser.close()


@pytest.fixture
def visit(browser, tmp_path):
    """Opens a file or a result. The test fails on any console message, dialog or request for something else."""
    file, pages, trouble = tmp_path / "report.html", [], []

    def visit(report, width=1280, height=1400, phone=False):
        html = report.read_text(encoding="utf-8") if isinstance(report, Path) else render_html(report)
        file.write_text(html, encoding="utf-8")
        size = {"width": 390, "height": 844} if phone else {"width": width, "height": height}
        page = browser.new_page(viewport=size, offline=True, has_touch=phone, is_mobile=phone)
        pages.append(page)
        page.set_default_timeout(120_000)  # for a busy machine
        page.on("console", lambda message: message.type in ("error", "warning") and trouble.append(message.text))
        page.on("pageerror", lambda error: trouble.append(error))
        page.on("dialog", lambda dialog: (trouble.append(dialog.message), dialog.dismiss()))
        own = ("data:", "blob:", file.as_uri())
        page.on("request", lambda request: request.url.startswith(own) or trouble.append(request.url))
        page.goto(file.as_uri())
        return page

    yield visit
    for page in pages:
        page.close()
    assert trouble == []
