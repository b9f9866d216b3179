"""Calling a user's function that `scores` or `truth` names as `FILE.py::FUNCTION`, once in a run."""

from __future__ import annotations

import importlib
import importlib.util
import inspect
import os
import re
import site
import sys
import sysconfig
import traceback
from collections.abc import Callable, Iterator
from contextlib import contextmanager, redirect_stdout
from dataclasses import dataclass, field
from pathlib import Path
from types import ModuleType
from typing import Any, TypeVar, cast

from pytest_shipgate.errors import DataError
from pytest_shipgate.files import real, relative_name
from pytest_shipgate.text import did_you_mean, printable, quoted

T = TypeVar("T")
_MAX_FRAMES = 8
_MAX_MESSAGE = 500  # characters


def split_function(name: str) -> tuple[str, str | None]:
    """Split a name under `scores` or `truth` into its path and its function, if it has one.

    >>> split_function("eval/scores.py::load"), split_function("scores.csv")
    (('eval/scores.py', 'load'), ('scores.csv', None))
    """
    found = re.fullmatch(r"(.+\.py)::(\w+)", name)
    return (found[1], found[2]) if found else (name, None)


@dataclass
class _Run:
    """What the functions of one run have returned and imported."""

    listing: bool = False
    results: dict[tuple[Path, str], Any] = field(default_factory=dict)  # or the `DataError` that the call ended in
    modules: dict[Path, dict[str, ModuleType]] = field(default_factory=dict)  # the user's own, by the file's folder


_runs: list[_Run] = []


@contextmanager
def calling_once(listing: bool = False) -> Iterator[None]:
    """Within this block each function is called at most once. A run that is only `listing` its tests calls none."""
    _runs.append(_Run(listing))
    try:
        yield
    finally:
        _runs.pop()


def call_function(name: str, folder: Path, convert: Callable[[Any], T]) -> tuple[T, list[Path]]:
    """Call the function from the config's `folder`. Return its converted result, and the user's files that ran.

    `convert` runs as part of the call, since a generator or a lazy frame does its work only then.
    """
    run, folder = _runs[-1] if _runs else _Run(), folder.absolute()
    if run.listing:
        raise DataError(f"{printable(name)} is not called while pytest only lists tests.")
    file, function = split_function(name)
    assert function is not None
    path = Path(os.path.abspath(folder / file))
    modules, key = run.modules.setdefault(path.parent, {}), (real(path), function)
    if key not in run.results:
        try:
            with _as_script(path, folder, modules):
                run.results[key] = convert(_find_function(_import_file(path), function, name)())
        except (KeyboardInterrupt, MemoryError):
            raise
        except DataError as error:
            run.results[key] = error
        except BaseException as error:  # `sys.exit(0)` and `pytest.skip` must fail the layer too
            run.results[key] = DataError(printable(f"{name} raised {_describe(error, folder)}"))
    if isinstance(run.results[key], DataError):
        raise run.results[key]
    files = {Path(vars(module)["__file__"]) for module in modules.values()}
    return cast(T, run.results[key]), sorted({path, *files})


def _package_root(path: Path) -> Path:
    """Return the folder from which a file is imported: the nearest one above it that is no package."""
    return next((folder for folder in path.parents if not (folder / "__init__.py").is_file()), path.parent)


@contextmanager
def _as_script(path: Path, folder: Path, modules: dict[str, ModuleType]) -> Iterator[None]:
    """Work in `folder` with the file's neighbours importable, and put everything back afterwards.

    The user's own modules are kept in `modules` between calls, so that two folders may each have a `helpers.py`.
    """
    roots = [_package_root(path), path.parent, folder]
    cwd, search_path, no_bytecode, loaded = Path.cwd(), sys.path[:], sys.dont_write_bytecode, set(sys.modules)
    try:
        os.chdir(folder)
        sys.path[:0] = map(str, roots)
        sys.dont_write_bytecode = True
        sys.modules.update(modules)
        importlib.invalidate_caches()
        with _printing_to_stderr():
            yield
    finally:
        for name in sys.modules.keys() - loaded:
            file = getattr(sys.modules[name], "__dict__", {}).get("__file__")
            if isinstance(file, str) and _is_users(file) and any(Path(file).is_relative_to(root) for root in roots):
                modules[name] = sys.modules.pop(name)
        os.chdir(cwd)
        sys.path[:], sys.dont_write_bytecode = search_path, no_bytecode


@contextmanager
def _printing_to_stderr() -> Iterator[None]:
    """Keep standard output for a command's answer, also from what C libraries and child processes print."""
    sys.stdout.flush()
    saved = os.dup(1)
    try:
        os.dup2(2, 1)
        with redirect_stdout(sys.stderr):
            yield
    finally:
        os.dup2(saved, 1)
        os.close(saved)


def _import_file(path: Path) -> ModuleType:
    """Import a file under its own name, which `pickle` and relative imports need, unless another module has it."""
    *packages, name = path.relative_to(_package_root(path)).with_suffix("").parts
    name = ".".join([*packages, name.replace(".", "_")])
    if packages:
        importlib.import_module(".".join(packages))
    while name in sys.modules:
        if real(Path(getattr(sys.modules[name], "__file__", None) or "")) == real(path):
            return sys.modules[name]
        name += "_"
    spec = importlib.util.spec_from_file_location(name, path)
    assert spec is not None
    module = sys.modules[name] = importlib.util.module_from_spec(spec)
    try:
        # From the source, since cached bytecode misses an edit of the same size within one second.
        exec(compile(path.read_bytes(), path, "exec", dont_inherit=True), vars(module))
    except BaseException:
        del sys.modules[name]
        raise
    return module


def _find_function(module: ModuleType, function: str, name: str) -> Callable[[], Any]:
    """Return a module's function, and refuse one that cannot be called without arguments."""
    found = getattr(module, function, None)
    if not callable(found):
        hint = did_you_mean(function, [key for key, value in vars(module).items() if inspect.isfunction(value)])
        raise DataError(f"{printable(name)}: the file has no function {quoted(function)}.{hint} Define it there.")
    if inspect.iscoroutinefunction(found):
        raise DataError(f"{printable(name)}: it is `async`. Name a plain function that calls it with `asyncio.run`.")
    if inspect.isfunction(found):
        try:
            inspect.signature(found, follow_wrapped=False).bind()
        except TypeError as error:
            raise DataError(f"{printable(name)}: it is called without arguments, and is {error}.") from None
    return cast(Callable[[], Any], found)


def _is_users(file: str) -> bool:
    """Whether a file is the user's own code, and not Python's, an installed library's or the gate's."""
    libraries = [sysconfig.get_path("stdlib"), *site.getsitepackages(), os.path.dirname(__file__)]
    installed = {"site-packages", "dist-packages"} & set(Path(file).parts)
    return os.path.isfile(file) and not installed and not any(Path(file).is_relative_to(at) for at in libraries)


def _describe(error: BaseException, folder: Path) -> str:
    """Write an exception and the user's frames in one line, as every report can show it."""
    frames = [frame for frame in traceback.extract_tb(error.__traceback__) if _is_users(frame.filename)]
    steps = [
        f"{relative_name(Path(frame.filename), folder)}:{frame.lineno} in {frame.name}: `{frame.line}`"
        for frame in frames[-_MAX_FRAMES:]
    ]
    text = _headline(error)
    if error.__cause__ is not None:
        text += f", caused by {_headline(error.__cause__)}"
    return f"{text}. Traceback, innermost last: {' > '.join(steps)}" if steps else f"{text}."


def _headline(error: BaseException) -> str:
    """Write an exception's type and message."""
    message = " ".join(str(error).split())[:_MAX_MESSAGE].rstrip(".")
    return f"{type(error).__name__}: {message}" if message else type(error).__name__
