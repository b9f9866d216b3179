# FORWARDER
from pytest_shipgate.config.parse import read_policy  # noqa
