# FORWARDER
from pytest_shipgate.read.files import find_files as find_files
