# FORWARDER
from pytest_shipgate.baseline.compare import classes_behind as behind_in  # noqa
from pytest_shipgate.baseline.compare import mark_behind_and_stale as with_standing  # noqa
