# FORWARDER
from pytest_shipgate.checks.advice import describe_goal as asked  # noqa
from pytest_shipgate.checks.advice import describe_rows as rows_of  # noqa
from pytest_shipgate.checks.advice import format_rate as share_of  # noqa
from pytest_shipgate.checks.advice import format_bound as supported  # noqa
