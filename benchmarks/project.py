"""A temporary folder that is gated by real pytest runs, for what the Python API does not offer."""

from __future__ import annotations

import contextlib
import io
import json
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pytest
import yaml

Json = dict[str, Any]


@contextlib.contextmanager
def project() -> Iterator[Path]:
    with tempfile.TemporaryDirectory() as scratch:
        (Path(scratch) / "pytest.ini").write_text("[pytest]\n")
        yield Path(scratch)


def gate(folder: Path, config: Json, *flags: str) -> list[Json]:
    """Run the gate on this config in process, and return the layers of its JSON report."""
    path, report = folder / "shipgate.yaml", folder / "report.json"
    path.write_text(yaml.safe_dump(config, sort_keys=False), encoding="utf-8")
    arguments = [str(path), f"--shipgate-config={path}", f"--shipgate-report=json:{report}", *flags]
    arguments += ["--tb=no", "--capture=sys", "--assert=plain"]
    arguments += [f"-pno:{plugin}" for plugin in ("cacheprovider", "faulthandler", "hypothesispytest")]
    report.unlink(missing_ok=True)
    with contextlib.redirect_stdout(io.StringIO()) as output, contextlib.redirect_stderr(output):
        pytest.main(arguments)
    layers = json.loads(report.read_text(encoding="utf-8"))["layers"] if report.exists() else []
    if not layers or any(layer["error"] for layer in layers):
        raise RuntimeError(f"The gate could not judge every layer:\n{output.getvalue()}")
    return layers
