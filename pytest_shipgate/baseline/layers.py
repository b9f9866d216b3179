# FORWARDER
from pytest_shipgate.baseline.compare import compare_gate as compared_gate  # noqa
