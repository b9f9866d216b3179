# FORWARDER
from pytest_shipgate.reports.plots import class_figure as class_figure, overview_figure as overview_figure  # noqa
