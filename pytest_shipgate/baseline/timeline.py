# FORWARDER
from pytest_shipgate.baseline.history import History, read_history  # noqa
