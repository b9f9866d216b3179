# FORWARDER
from pytest_shipgate.read.cells import names_of as names_of
