"""Made-up projects that together use all that the first release offers."""

from tests.released.judging import checks, demo, fixture, functions, history, selection, stored
from tests.released.reading import broken, formats, layouts, starter

PROJECTS = [demo, formats, layouts, broken, starter, checks, selection, fixture, history, stored, functions]
