"""Reading files as git has them. No shell is involved, and a user's ref is only ever resolved to a commit id."""

from __future__ import annotations

import os
import re
import shlex
import subprocess
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from pytest_shipgate.errors import ConfigError
from pytest_shipgate.files import real
from pytest_shipgate.text import printable, quoted

_LINK, _SUBMODULE = "120000", "160000"
_MAX_LINKS = 40
_VERSION = re.compile(r"^v[0-9]|^[^/]*[0-9]\.[0-9]+$")  # such a name is taken for a tag
LFS_POINTER = re.compile(rb"version \S+/spec/v1\r?\n(?:ext-.*\n)*oid sha256:([0-9a-f]{64})")


class Commit(NamedTuple):
    """A commit that wrote a file."""

    id: str
    date: str
    subject: str
    path: str  # of the file at that commit


def describe_checkout(folder: Path) -> str | None:
    """Say which commit the folder is at. None without git, a repository or a commit."""
    try:
        return Repository(folder).head()
    except ConfigError:
        return None


class Repository:
    """The git repository that holds a folder."""

    def __init__(self, folder: Path) -> None:
        self.root = folder
        self.root = real(self._path("rev-parse", "--show-toplevel"))

    def seen_from(self, folder: Path) -> Repository:
        """Return the repository whose refs a user in `folder` means: this one, or one that has it as a submodule."""
        if real(folder).is_relative_to(self.root):
            return self
        outer = self._output("rev-parse", "--show-superproject-working-tree").rstrip(b"\r\n")
        return Repository(Path(os.fsdecode(outer))).seen_from(folder) if outer else self

    def resolve(self, ref: str) -> str:
        """Return the id of the commit that a ref names."""
        if not ref or ref.startswith("-") or ref != printable(ref):
            raise ConfigError(f"--shipgate-against: {quoted(ref)} is not a git ref. Name one such as origin/main.")
        self._refuse_ambiguous(re.split(r"[~^]|@\{", ref)[0])
        found = self._run("rev-parse", "--verify", "--quiet", "--end-of-options", f"{ref}^{{commit}}")
        if found.returncode == 0 and re.fullmatch(rb"[0-9a-f]+", found.stdout.strip()):
            return found.stdout.decode().strip()
        clone = "this shallow clone" if self.is_shallow() else "this clone"
        command, check = self._fetch_command(ref), "Check it"
        if not ref.startswith("refs/") and re.search(":refs/(heads|tags)/", command):  # it may be either
            check += ", write it in full as refs/heads/NAME or refs/tags/NAME"
        raise ConfigError(f"--shipgate-against: {clone} has no commit {quoted(ref)}. {check}, or run: {command}")

    def is_shallow(self) -> bool:
        """Whether the clone lacks older commits."""
        return self._output("rev-parse", "--is-shallow-repository").strip() == b"true"

    def read(self, commit: str, path: Path) -> bytes | None:
        """Read a file as a checkout of the commit would have it, through that commit's links and submodules.

        The result is None only where the commit has no such file. Any other trouble is an error.
        """
        walked: list[str] = []
        ahead, links = list(self._parts(path)), 0
        while ahead:
            if (part := ahead.pop(0)) == "..":
                if not walked:
                    raise self._outside(path)
                walked.pop()
                continue
            name = "/".join([*walked, part])
            if not (entry := self._output("ls-tree", "-z", commit, "--", name)):
                return None
            mode, kind, object_id = entry.partition(b"\t")[0].decode().split()
            if mode == _SUBMODULE:
                return self._submodule(name, object_id).read(object_id, self.root.joinpath(name, *ahead))
            if mode == _LINK:
                if (links := links + 1) > _MAX_LINKS:
                    raise ConfigError(f"{name} is a loop of symbolic links at commit {commit[:8]}. Mend the link.")
                target = Path(os.fsdecode(self._output("cat-file", "blob", object_id)))
                if target.is_absolute():
                    walked, target = [], Path(*self._parts(target))
                ahead[:0] = target.parts
            elif kind == "blob" and not ahead:
                return self._resolve_lfs(self._output("cat-file", "blob", object_id), name, commit)
            else:
                walked.append(part)
        return None

    def unmerged(self, path: Path) -> list[bytes | None]:
        """Read a conflicted file from the index: the common ancestor, our side and theirs. Each may be missing."""
        stages = [self._run("cat-file", "blob", f":{stage}:{self._relative(path)}") for stage in (1, 2, 3)]
        return [None if found.returncode else found.stdout for found in stages]

    def deleted_since(self, commit: str) -> list[Path]:
        """List the commit's files that the working tree no longer has."""
        names = self._output("diff-index", "-z", "--name-only", "--diff-filter=D", commit, "--").split(b"\0")
        return [self.root / os.fsdecode(name) for name in names if name]

    def head(self) -> str:
        """Describe the checked-out commit, and say whether there are uncommitted changes."""
        commit = self._output("rev-parse", "--short", "HEAD").decode().strip()
        changed = self._output("--no-optional-locks", "status", "--porcelain", "--untracked-files=no")
        return f"{commit} with uncommitted changes" if changed else commit

    def tracks(self, path: Path) -> bool:
        """Whether the file is in git's index."""
        return bool(self._output("ls-files", "--", self._relative(path)))

    def ignores(self, path: Path) -> bool:
        """Whether git ignores the file."""
        return bool(self._output("ls-files", "--others", "--ignored", "--exclude-standard", "--", self._relative(path)))

    def log(self, path: Path, commit: str = "HEAD") -> list[Commit]:
        """List the commits on this branch's own line that wrote the file, oldest first, across renames."""
        if self._run("rev-parse", "--verify", "--quiet", commit).returncode:
            return []
        options = ["--follow", "--first-parent", "-m", "--name-only", "-z", "--no-show-signature", "--diff-filter=d"]
        output = self._output("log", *options, "--format=%x00%x00%H %cs %s", commit, "--", self._relative(path))
        found = re.findall(r"\0\0([0-9a-f]+) (\S+) ([^\0]*)\0\n?([^\0]+)", output.decode(errors="replace"))
        return [Commit(*fields) for fields in reversed(found)]

    def _refuse_ambiguous(self, name: str) -> None:
        """Refuse a name with several meanings. Git prefers a tag, so whoever pushes one could choose the baseline."""
        known = os.fsdecode(self._run("show-ref", "--", name).stdout).split()[1::2]
        meanings = [ref for ref in known if re.fullmatch(rf"refs/(tags/|heads/|remotes/)?{re.escape(name)}", ref)]
        if f"refs/tags/{name}" in meanings:  # a CI clone often has the branch only as a remote's, or not yet
            meanings += [ref for ref in known if re.fullmatch(rf"refs/remotes/[^/]+/{re.escape(name)}", ref)]
            meanings += [f"refs/remotes/{name}" for remote in self._remotes() if name.startswith(f"{remote}/")]
        if len(set(meanings)) > 1:
            options = printable(" or ".join(sorted(set(meanings))))
            raise ConfigError(f"--shipgate-against: {quoted(name)} is ambiguous. Write it in full: {options}.")

    def _submodule(self, name: str, commit: str) -> Repository:
        """Open a submodule, and check that it has the commit."""
        if not (self.root / name / ".git").exists():
            remedy = shlex.join(["git", "submodule", "update", "--init", name])
            raise ConfigError(f"The submodule {name} is not checked out, so it cannot be compared. Run: {remedy}")
        submodule = Repository(self.root / name)
        if submodule._run("cat-file", "-e", commit).returncode:
            remedy = shlex.join(["git", "-C", name, "fetch", "origin", commit])
            raise ConfigError(f"The submodule {name} lacks the commit to compare with. Run: {remedy}")
        return submodule

    def _resolve_lfs(self, blob: bytes, name: str, commit: str) -> bytes:
        """Return a blob, or the file that it points to in the local store of Git LFS. Nothing is downloaded."""
        if not (pointer := LFS_POINTER.match(blob)):
            return blob
        digest = pointer[1].decode()
        store = self._path("rev-parse", "--git-common-dir") / self._path("config", "--default=lfs", "lfs.storage")
        try:
            return (self.root / store / "objects" / digest[:2] / digest[2:4] / digest).read_bytes()
        except OSError:
            remedy = shlex.join(["git", "lfs", "fetch", f"--include={name}", self._default_remote(), commit])
            raise ConfigError(f"{name} is in Git LFS, and this clone lacks it at {commit[:8]}. Run: {remedy}") from None

    def _remotes(self) -> list[str]:
        """List the remotes' names, or `origin` where there is none."""
        return self._output("remote").decode(errors="replace").split() or ["origin"]

    def _default_remote(self) -> str:
        """Choose the remote to name in a remedy."""
        remotes = self._remotes()
        return "origin" if "origin" in remotes else remotes[0]

    def _fetch_command(self, ref: str) -> str:
        """Write the command that would fetch a missing ref. A single-branch clone must be told to create it."""
        name = re.split(r"[~^]|@\{", ref)[0]
        remote, refspec = self._refspec(name)
        # An ancestor, or a commit that is known only by the start of its id, may lie anywhere in the history.
        deepen = self.is_shallow() and (name != ref or "*" in refspec)
        return shlex.join(["git", "fetch", *["--unshallow"] * deepen, remote, refspec])

    def _refspec(self, name: str) -> tuple[str, str]:
        """Return the remote that should have a name, and what to fetch so that the name resolves here."""
        tracking = re.sub("^(refs/)?remotes/", "", name)
        for remote in sorted(self._remotes(), key=len, reverse=True):
            if tracking in (remote, f"{remote}/HEAD"):
                return remote, f"HEAD:refs/remotes/{remote}/HEAD"
            if branch := tracking.startswith(f"{remote}/") and tracking.removeprefix(f"{remote}/"):
                return remote, f"refs/heads/{branch}:refs/remotes/{tracking}"
        remote = self._default_remote()
        if re.fullmatch("[0-9a-f]{40}|[0-9a-f]{64}", name):
            return remote, name
        if re.fullmatch("[0-9a-f]{7,}|[A-Z_]*HEAD|@?", name):
            return remote, f"+refs/heads/*:refs/remotes/{remote}/*"
        if name.startswith(("heads/", "tags/")):
            name = f"refs/{name}"
        elif not name.startswith("refs/"):
            name = f"refs/tags/{name}" if _VERSION.search(name) else f"refs/heads/{name}"
        return remote, f"{name}:{name}"

    def _parts(self, path: Path) -> Sequence[str]:
        """Split a path from the root on. Links under the root are not followed, since a commit may have others."""
        path = path.absolute()
        for folder in reversed(path.parents):
            if real(folder).is_relative_to(self.root):
                return real(folder).relative_to(self.root).parts + path.relative_to(folder).parts
        raise self._outside(path)

    def _relative(self, path: Path) -> str:
        """Write a path relative to the root, as git takes it."""
        return Path(*self._parts(real(path.parent) / path.name)).as_posix()

    def _outside(self, path: Path) -> ConfigError:
        """Make the error for a path that leaves the repository."""
        return ConfigError(f"{path} leads outside the git repository at {self.root}. Move it inside.")

    def _path(self, *arguments: str) -> Path:
        """Run git, and return its output as a path."""
        return Path(os.fsdecode(self._output(*arguments).rstrip(b"\r\n")))

    def _output(self, *arguments: str) -> bytes:
        """Run git, and return its output. A failure is an error."""
        done = self._run(*arguments)
        if done.returncode:
            cause = printable(" ".join(done.stderr.decode(errors="replace").split()))
            raise ConfigError(f"git failed in {self.root}: {cause}. Run this in a full clone of the repository.")
        return done.stdout

    def _run(self, *arguments: str) -> subprocess.CompletedProcess[bytes]:
        """Run git without network access or input."""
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
