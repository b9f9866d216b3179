"""Files as git has them. No shell is involved, and a user's ref is only ever resolved to a commit id."""

from __future__ import annotations

import os
import re
import shlex
import subprocess
from pathlib import Path
from typing import NamedTuple

from pytest_shipgate.errors import ConfigError
from pytest_shipgate.text import printable, quoted


class Commit(NamedTuple):
    id: str
    date: str
    subject: str
    path: str  # of the file at that commit


class Repository:
    def __init__(self, folder: Path) -> None:
        self.root = folder
        self.root = Path(os.fsdecode(self._output("rev-parse", "--show-toplevel").rstrip(b"\r\n")))

    def resolve(self, ref: str) -> str:
        if not ref or ref.startswith("-") or ref != printable(ref):
            raise ConfigError(f"--shipgate-against: {quoted(ref)} is not a git ref. Name one such as origin/main.")
        found = self._run("rev-parse", "--verify", "--quiet", "--end-of-options", f"{ref}^{{commit}}")
        if found.returncode == 0 and re.fullmatch(rb"[0-9a-f]+", found.stdout.strip()):
            return found.stdout.decode().strip()
        clone = "this shallow clone" if self.is_shallow() else "this clone"
        raise ConfigError(
            f"--shipgate-against: {clone} has no commit {quoted(ref)}. Check it, or run: {self._fetch(ref)}"
        )

    def is_shallow(self) -> bool:
        return self._output("rev-parse", "--is-shallow-repository").strip() == b"true"

    def read(self, commit: str, path: Path) -> bytes | None:
        """None only where the commit has no such file. Any other trouble is an error."""
        name = self._relative(path)
        entry = self._output("ls-tree", "-z", commit, "--", name).split()
        if not entry:
            return None
        data = self._output("cat-file", "blob", entry[2].decode())
        if entry[0] == b"120000":  # a symbolic link
            target = Path(os.path.normpath(self.root / name / ".." / os.fsdecode(data)))
            return self._output("cat-file", "blob", f"{commit}:{self._relative(target)}")
        return data

    def files(self, commit: str) -> list[Path]:
        names = self._output("ls-tree", "-r", "-z", "--name-only", commit).split(b"\0")
        return [self.root / os.fsdecode(name) for name in names if name]

    def log(self, path: Path, commit: str = "HEAD") -> list[Commit]:
        """The commits on this branch's own line that wrote the file, oldest first, across renames."""
        if self._run("rev-parse", "--verify", "--quiet", commit).returncode:
            return []
        options = ["--follow", "--first-parent", "-m", "--name-only", "-z", "--no-show-signature", "--diff-filter=d"]
        output = self._output("log", *options, "--format=%x00%x00%H %cs %s", commit, "--", self._relative(path))
        found = re.findall(r"\0\0([0-9a-f]+) (\S+) ([^\0]*)\0\n?([^\0]+)", output.decode(errors="replace"))
        return [Commit(*fields) for fields in reversed(found)]

    def _fetch(self, ref: str) -> str:
        name = re.split("[~^]", ref)[0]
        remotes = self._output("remote").decode(errors="replace").split() or ["origin"]
        remote, _, branch = name.partition("/")
        if (name != ref and self.is_shallow()) or name.endswith(("HEAD", "/")):
            return "git fetch --unshallow" if self.is_shallow() else "git fetch"
        if remote in remotes and branch:
            return shlex.join(["git", "fetch", remote, f"{branch}:refs/remotes/{name}"])
        remote = "origin" if "origin" in remotes else remotes[0]
        return shlex.join(["git", "fetch", remote, name if re.fullmatch("[0-9a-f]{7,}", name) else f"{name}:{name}"])

    def _relative(self, path: Path) -> str:
        try:
            return (path.parent.resolve() / path.name).relative_to(self.root.resolve()).as_posix()
        except ValueError:
            raise ConfigError(f"{path} is outside the git repository at {self.root}. Move it inside.") from None

    def _output(self, *arguments: str) -> bytes:
        done = self._run(*arguments)
        if done.returncode:
            cause = printable(" ".join(done.stderr.decode(errors="replace").split()))
            raise ConfigError(f"git failed in {self.root}: {cause}. Run this in a full clone of the repository.")
        return done.stdout

    def _run(self, *arguments: str) -> subprocess.CompletedProcess[bytes]:
        # A partial clone would otherwise go to the network for a missing file. A hook's GIT_DIR would hide the root.
        hidden = ("GIT_DIR", "GIT_WORK_TREE") if "GIT_WORK_TREE" not in os.environ else ()
        env = {key: value for key, value in os.environ.items() if key not in hidden}
        env |= {"GIT_NO_LAZY_FETCH": "1", "GIT_ALLOW_PROTOCOL": "file", "GIT_LITERAL_PATHSPECS": "1"}
        try:
            return subprocess.run(
                ["git", *arguments], cwd=self.root, env=env, stdin=subprocess.DEVNULL, capture_output=True, check=False
            )
        except OSError as error:
            raise ConfigError(f"Cannot run git ({error.strerror}). Install it, or put it on PATH.") from None
