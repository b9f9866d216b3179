"""What the tests of the HTML report do with a page."""

from pytest_shipgate.config.model import Target
from pytest_shipgate.facts import Counts
from pytest_shipgate.results import ClassResult, GateResult, LayerResult

HOSTILE = "</script><img src=x onerror=alert(1)><b>&amp;%{x}$a$<!--"


def gated(project, *options):
    path = project.path / "report.html"
    return path, project.run("--shipgate", f"--shipgate-report=html:{path}", *options)


def made_up(name, tp=9, fp=1, fn=1, **more):
    return ClassResult(name, Target(0.9), 1, Counts(tp, fp, fn), **{"threshold": 0.5, "fold_thresholds": [0.5]} | more)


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
