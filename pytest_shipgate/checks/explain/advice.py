# FORWARDER
from pytest_shipgate.checks.advice import cascade_miss_lines as lost_lines  # noqa
from pytest_shipgate.checks.advice import independent_rows  # noqa
