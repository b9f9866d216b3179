# FORWARDER
from pytest_shipgate.config.settings import ARRAY_KEYS, PLACEHOLDER, RANK, ROLES, Source  # noqa
