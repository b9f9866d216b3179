# FORWARDER
from tests.measure.test_cascade import CASCADE, write_cascade  # noqa
