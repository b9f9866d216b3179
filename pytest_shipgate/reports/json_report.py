# FORWARDER
from pytest_shipgate.reports.json import dump as dump, layer_fields as layer_fields, render_json as render_json  # noqa
