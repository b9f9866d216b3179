"""A status line for slow work. It appears after two seconds, on a terminal only."""

from __future__ import annotations

import os
import shutil
import sys
import threading
import time

from pytest_shipgate.text import printable

QUIET_SECONDS = 2.0


class Progress:
    """Shows the status line while its `with` block runs. Set `step` to say what is being done."""

    def __init__(self) -> None:
        self.step = ""
        self._done = threading.Event()
        self._ticker = threading.Thread(target=self._tick, daemon=True)

    def __enter__(self) -> Progress:
        if sys.stderr and sys.stderr.isatty() and not os.environ.get("CI"):
            self._ticker.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._done.set()
        if self._ticker.is_alive():
            self._ticker.join()

    def _tick(self) -> None:
        """Redraw the line until the work is done, and then erase it."""
        start = time.monotonic()
        if self._done.wait(QUIET_SECONDS):
            return
        width = shutil.get_terminal_size().columns - 1
        while not self._done.is_set():
            line = f"shipgate: {time.monotonic() - start:.0f}s, {printable(self.step)}"
            print(f"\r{line[:width]:{width}}", end="", file=sys.stderr, flush=True)
            self._done.wait(0.2)
        print(f"\r{'':{width}}\r", end="", file=sys.stderr, flush=True)
