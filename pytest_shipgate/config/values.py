# FORWARDER
from pytest_shipgate.config.keys import MAX_FOLDS  # noqa
