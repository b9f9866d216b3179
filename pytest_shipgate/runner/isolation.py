"""Judging in a process of its own, so that the user's tests never inherit Polars' threads.

A process that forks after Polars has run hangs as soon as the child uses Polars too. `multiprocessing` and PyTorch's
data loaders fork like that, so the process that runs the user's tests must not be the one that read the scores.
"""

from __future__ import annotations

import os
import pickle
import signal
import sys
import threading
import traceback
from collections.abc import Callable
from typing import TypeVar

from pytest_shipgate.errors import ShipgateError

T = TypeVar("T")
_LIKELY_CAUSE = "It probably ran out of memory. Give the run more, or keep the scores in Parquet."


class KilledError(Exception):
    """The process died without an answer."""


def can_isolate() -> bool:
    """Elsewhere than on Linux, tests do not fork. With Polars or a thread about, our own fork could be what hangs."""
    return sys.platform == "linux" and "polars" not in sys.modules and threading.active_count() == 1


def isolated(work: Callable[[], T]) -> T:
    """The answer is unpickled here while it is still being pickled there."""
    reading, writing = os.pipe()
    if (child := os.fork()) == 0:
        try:
            os.close(reading)
            with open(writing, "wb") as pipe:
                pickle.dump(_answer(work), pipe, pickle.HIGHEST_PROTOCOL)
        except Exception:
            os.write(2, traceback.format_exc().encode())
        finally:
            os._exit(0)
    os.close(writing)
    try:
        with open(reading, "rb") as pipe:
            answer: T | Exception = pickle.load(pipe)
    except (EOFError, OSError, pickle.UnpicklingError):
        status = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
        how, cause = (signal.strsignal(-status), f" {_LIKELY_CAUSE}") if status < 0 else ("no answer", "")
        raise KilledError(f"The process that read the scores died ({how}).{cause}") from None
    except BaseException:
        os.kill(child, signal.SIGKILL)
        os.waitpid(child, 0)
        raise
    os.waitpid(child, 0)
    if isinstance(answer, Exception):
        raise answer
    return answer


def _answer(work: Callable[[], object]) -> object:
    try:
        return work()
    except ShipgateError as error:
        return error
    except MemoryError:
        return MemoryError()
    except BaseException:  # a traceback cannot be pickled, and neither can some libraries' exceptions
        return RuntimeError(f"The gate failed:\n{traceback.format_exc()}")
