# FORWARDER
from pytest_shipgate.checks.calibration import passes  # noqa
from pytest_shipgate.checks.findings import run_checks as checked  # noqa
