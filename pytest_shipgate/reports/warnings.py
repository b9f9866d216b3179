# FORWARDER
from pytest_shipgate.reports.sentences import layer_warnings as layer_warnings
