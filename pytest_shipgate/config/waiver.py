# FORWARDER
from pytest_shipgate.config.settings import CHECK_NAMES, CheckName, Waiver  # noqa
