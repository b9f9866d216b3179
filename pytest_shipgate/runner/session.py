# FORWARDER
from pytest_shipgate.runner.controller import register  # noqa
