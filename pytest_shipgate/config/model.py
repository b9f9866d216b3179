# FORWARDER
from pytest_shipgate.config.settings import ClassConfig, Config, Layer, Place, Target, matches  # noqa
