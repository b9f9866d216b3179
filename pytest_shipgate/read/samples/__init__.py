# FORWARDER
from pytest_shipgate.read import cells as flags  # noqa
