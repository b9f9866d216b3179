"""The line of progress in the terminal."""

import io
import sys
import threading

import pytest

from pytest_shipgate import progress


class Terminal(io.StringIO):
    def __init__(self, tty):
        super().__init__()
        self.tty, self.written = tty, threading.Event()

    def isatty(self):
        return self.tty

    def flush(self):
        self.written.set()


@pytest.mark.parametrize(
    ("tty", "ci", "quiet", "shown"),
    [(True, "", 0, True), (True, "", 600, False), (False, "", 0, False), (True, "true", 0, False)],
)
def test_progress_shows_only_for_slow_work_on_a_terminal(monkeypatch, tty, ci, quiet, shown):
    monkeypatch.setattr(sys, "stderr", terminal := Terminal(tty))
    monkeypatch.setattr(progress, "QUIET_SECONDS", quiet)
    monkeypatch.setenv("CI", ci)
    status = progress.Progress()
    status.step = "reading drums"
    with status:
        terminal.written.wait(60 if shown else 0.05)
    assert ("reading drums" in terminal.getvalue()) == shown
    assert terminal.getvalue().endswith(" \r") == shown
