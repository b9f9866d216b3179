"""Judging in a process of its own, so that the user's tests never inherit Polars' threads.

A process that forks after Polars has run hangs as soon as the child uses Polars too. `multiprocessing` and PyTorch's
data loaders fork like that, so the process that runs the user's tests must not be the one that read the scores.
The gate's own process is a new interpreter, since forking is unsafe beside the threads of other plugins.
"""

from __future__ import annotations

import os
import pickle
import signal
import subprocess
import sys
import traceback
from contextlib import suppress
from typing import TYPE_CHECKING

from pytest_shipgate.errors import ShipgateError

if TYPE_CHECKING:
    from pytest_shipgate.baseline.reference import Reference
    from pytest_shipgate.config.settings import Config
    from pytest_shipgate.measure.one_class import ReportNeeds
    from pytest_shipgate.results import GateResult

# `multiprocessing` would import the main module again, which starts pytest again in a script without a main guard.
_PROGRAM = "import sys; sys.path[:] = sys.argv[1:]; from pytest_shipgate.runner.isolation import serve; serve()"


class KilledError(Exception):
    """The gate's process died without an answer."""


def isolation_helps() -> bool:
    """Whether tests are likely to fork, which is so on Linux, and this process is still free of Polars."""
    return sys.platform == "linux" and "polars" not in sys.modules and bool(sys.executable)


class GateProcess:
    """A process that runs the gate once. Start it early: it then loads its libraries while pytest loads its own."""

    def __init__(self) -> None:
        command = [sys.executable, "-c", _PROGRAM, *(str(folder) for folder in sys.path)]
        self._process = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE)

    def run_gate(self, config: Config, reference: Reference | None, needs: ReportNeeds, listing: bool) -> GateResult:
        """Return what `gate.run_gate` returns in that process, or raise what it raises."""
        requests, answers = self._process.stdin, self._process.stdout
        assert requests is not None
        assert answers is not None
        try:
            # A user's function must see what conftest.py and other plugins have set since the process started.
            pickle.dump(
                (dict(os.environ), sys.path, (config, reference, needs, listing)), requests, pickle.HIGHEST_PROTOCOL
            )
            requests.close()
            answer: GateResult | Exception = pickle.load(answers)
        except (EOFError, OSError, pickle.UnpicklingError):
            answers.close()
            raise KilledError(_cause_of_death(self._process.wait())) from None
        if isinstance(answer, Exception):
            raise answer
        return answer

    def close(self) -> None:
        """End the process if it still runs, and close its pipes."""
        with suppress(BrokenPipeError), self._process:
            self._process.kill()


def _cause_of_death(status: int) -> str:
    if status >= 0:
        return "The process that read the scores died (no answer)."
    return (
        f"The process that read the scores died ({signal.strsignal(-status)}). "
        "It probably ran out of memory. Give the run more, or keep the scores in Parquet."
    )


def serve() -> None:
    """Be the gate's process: read the arguments from standard input, and write the result to standard output."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # pytest gets Ctrl-C too, and ends this process
    pipe = os.dup(1)
    os.dup2(2, 1)  # so that nothing that is printed can damage the answer
    from pytest_shipgate.gate import run_gate

    answer: object
    try:
        environment, sys.path[:], arguments = pickle.load(sys.stdin.buffer)
    except EOFError:  # pytest has gone
        return
    os.environ.clear()
    os.environ.update(environment)
    try:
        answer = run_gate(*arguments)
    except ShipgateError as error:
        answer = error
    except MemoryError:
        answer = MemoryError()
    except BaseException:  # a traceback cannot be pickled, and neither can some libraries' exceptions
        answer = RuntimeError(f"The gate failed:\n{traceback.format_exc()}")
    with open(pipe, "wb") as answers:
        pickle.dump(answer, answers, pickle.HIGHEST_PROTOCOL)
