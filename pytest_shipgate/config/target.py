# FORWARDER
from pytest_shipgate.config.parse import goal_problem, read_target  # noqa
from pytest_shipgate.config.settings import LIMIT_KEYS, Target  # noqa
