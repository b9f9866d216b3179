import shutil
from pathlib import Path

import pytest

from pytest_shipgate.reports.html import render_html
from tests.reports.browsing import open_file


@pytest.fixture(scope="session")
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

    def visit(report, **screen):
        html = report.read_text(encoding="utf-8") if isinstance(report, Path) else render_html(report)
        file.write_text(html, encoding="utf-8")
        pages.append(open_file(browser, file, trouble, **screen))
        return pages[-1]

    yield visit
    for page in pages:
        page.close()
    assert trouble == []


@pytest.fixture
def on_github(project, monkeypatch):
    monkeypatch.setenv("GITHUB_ACTIONS", "true")
    monkeypatch.setenv("GITHUB_STEP_SUMMARY", str(project.path / "summary.md"))
    monkeypatch.setenv("GITHUB_WORKSPACE", str(project.path.parent))
    return project
