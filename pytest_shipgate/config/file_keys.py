# FORWARDER
from pytest_shipgate.config.settings import FileSettings  # noqa
