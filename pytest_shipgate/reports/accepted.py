# FORWARDER
from pytest_shipgate.reports.terminal import accepted_lines as accepted_lines
