"""Made-up results, and what the tests of the HTML report do with a page."""

import base64
import json
import re
import zlib

from pytest_shipgate.checks.waivers import BEHIND
from pytest_shipgate.config.settings import Target, Waiver
from pytest_shipgate.measurements import Advice, Cell, Measurement, Suggestion
from pytest_shipgate.results import ClassResult, Finding, GateResult, LayerResult
from pytest_shipgate.stats.counts import Counts
from pytest_shipgate.stats.search import Calibration

HOSTILE = "</script><img src=x onerror=alert(1)><b>&amp;%{x}$a$<!--"


def gated(project, *options):
    path = project.path / "report.html"
    return path, project.run("--shipgate", f"--shipgate-report=html:{path}", *options)


def packed_details(path):
    """What each class shows when it is opened, read without a browser."""
    packed = re.search(r'id="details" type="text/plain">(.*?)</script>', path.read_text(encoding="utf-8"))[1]
    return [json.loads(zlib.decompress(base64.b64decode(one))) for one in packed.split()]


def open_file(browser, file, trouble, width=1280, height=1400, phone=False):
    """Opens a page offline. Any console message, dialog or request for something else is added to `trouble`."""
    size = {"width": 390, "height": 844} if phone else {"width": width, "height": height}
    page = browser.new_page(viewport=size, offline=True, has_touch=phone, is_mobile=phone)
    page.set_default_timeout(120_000)  # for a busy machine
    page.on("console", lambda message: message.type in ("error", "warning") and trouble.append(message.text))
    page.on("pageerror", lambda error: trouble.append(error))
    page.on("dialog", lambda dialog: (trouble.append(dialog.message), dialog.dismiss()))
    own = ("data:", "blob:", file.as_uri())
    page.on("request", lambda request: request.url.startswith(own) or trouble.append(request.url))
    page.goto(file.as_uri())
    return page


def made_up(name, tp=9, fp=1, fn=1, fold_thresholds=(0.5,), recall_swing=None, steady_target=None, **more):
    calibration = Calibration(
        more.pop("threshold", 0.5), fold_thresholds, Counts(tp, fp, fn, 0), recall_swing=recall_swing
    )
    measured = {field: more.pop(field) for field in Measurement._fields if field in more}
    advice = Advice(roomy=steady_target and Suggestion.of(Target(steady_target).goal, calibration.held_out))
    return ClassResult(name, Target(0.9), 1, Measurement(calibration, advice=advice, **measured), **more)


def failing(name, check="reach", headline="is too weak", **more):
    return made_up(name, findings=[Finding(check, headline, remedy="Retrain")], **more)


def waived(name):
    return failing(name, waiver=Waiver("rare"))


def behind(name, **more):
    return failing(name, waiver=BEHIND, behind=True, **more)


def sliced(*statuses):
    return [Cell("site", str(index), made_up("").held_out, status) for index, status in enumerate(statuses)]


def gate_of(classes):
    return GateResult([LayerResult("drums", "", 1, classes=classes)])


def row_of(page, name):
    return page.locator("tr[data-index]", has=page.get_by_role("button", name=name, exact=True))


def detail_of(page, name):
    detail = row_of(page, name).locator("+ .detail[aria-busy=false]")
    detail.wait_for()
    return detail


def opened(page, name):
    row_of(page, name).get_by_role("button").click()
    return detail_of(page, name)


def names(page):
    return page.locator("tr[data-index]:visible > th").all_inner_texts()


def cells(row):
    return [text.strip() for text in row.locator("th, td").all_inner_texts()]


def listed(page, name):
    """A class's cells in the overview, by heading."""
    return dict(zip(cells(page.locator("#overview > thead")), cells(row_of(page, name)), strict=True))


def table(detail, caption):
    return [cells(row) for row in detail.locator(".table", has_text=caption).locator("tbody tr:visible").all()]


def legend(plot):
    return plot.locator(".legendtext").all_text_contents()


def reading(detail):
    return detail.locator(".probe output span").all_inner_texts()


def place(plot, x, y):
    """Where a pair of values lies on the screen."""
    plot.scroll_into_view_if_needed()
    script = """(plot, [x, y]) => {
        const box = plot.getBoundingClientRect(), {xaxis, yaxis} = plot._fullLayout;
        return [box.x + xaxis._offset + xaxis.d2p(x), box.y + yaxis._offset + yaxis.d2p(y)];
    }"""
    return plot.evaluate(script, [x, y])


def hovered(plot, name):
    """What the page shows with the mouse on the first point of a trace."""
    trace = plot.evaluate("(plot, name) => plot.data.find((trace) => trace.name === name)", name)
    plot.page.mouse.move(*place(plot, trace["x"][0], trace["y"][0]))
    plot.locator(".hovertext").wait_for()
    return plot.locator(".hovertext tspan.line").all_text_contents()
