"""The gate as it was at a git ref. Its baseline is found, or there is shown to be none, or the run stops."""

from __future__ import annotations

from contextlib import suppress
from pathlib import Path

from pytest_shipgate.baseline.git import Repository
from pytest_shipgate.baseline.store import Baseline, parse_baseline
from pytest_shipgate.config.model import Config
from pytest_shipgate.config.parse import parse_config
from pytest_shipgate.errors import ConfigError
from pytest_shipgate.files import real, relative_name
from pytest_shipgate.text import listed, printable


class Past:
    def __init__(self, today: Config, ref: str) -> None:
        self.ref = printable(ref)
        self.review: list[str] = []
        self._today = today
        self._repository = Repository(today.path.parent).seen_from(Path.cwd())
        self._commit = self._repository.resolve(ref)
        self._config_is_new = False

    def config(self) -> Config | None:
        """None where the ref has none, or one that cannot be read."""
        path = self._today.path
        if (data := self._repository.read(self._commit, path)) is None:
            return self._moved_config()
        try:
            return self._parsed(data, path)
        except ConfigError as error:
            self.review.append(f"no target is compared, and the working tree's regression keys apply, since {error}")
            return None

    def baseline(self, old: Config | None) -> Baseline:
        """`old` is the ref's config. The result is empty only for a gate that tracked nothing at the ref."""
        config = old or self._today
        if (path := config.baseline_path) is not None:
            if (data := self._repository.read(self._commit, path)) is not None:
                return self._sound_baseline(data, path, str(config.baseline))
            if not self._config_is_new:
                raise ConfigError(
                    f"{self.ref} has no {config.baseline}, which `baseline` names, so nothing can be compared. "
                    f"Commit it to {self.ref} in a change of its own, and check that git does not ignore it."
                )
        self._refuse_uncommitted()
        return {}

    def _parsed(self, data: bytes, path: Path) -> Config:
        return parse_config(data, path, f"{self.ref}:{path.name}")

    def _moved_config(self) -> Config | None:
        """Moving or renaming the config must not end the comparison, so look among the files that are gone."""
        gone = self._gone_configs()
        candidates = [old for old in gone if old.layers.keys() & self._today.layers.keys()] or gone
        names = [relative_name(old.path, self._repository.root) for old in candidates]
        if len(candidates) > 1:
            raise ConfigError(
                f"{self._today.file} is not in {self.ref}, where it may have been any of {listed(names)}. "
                "Move one gate at a time, so that each is compared with its own baseline."
            )
        if candidates:
            self.review.append(f"the config moved from {names[0]}")
            return candidates[0]
        self._config_is_new = True
        self.review.append(f"{self._today.file} is new, so no target is compared")
        return None

    def _gone_configs(self) -> list[Config]:
        configs = []
        for path in self._repository.gone_since(self._commit):
            if path.suffix in (".yaml", ".yml", self._today.path.suffix):
                with suppress(ConfigError):  # some other tool's file
                    configs.append(self._parsed(self._repository.read(self._commit, path) or b"", path))
        return configs

    def _sound_baseline(self, data: bytes, path: Path, name: str) -> Baseline:
        try:
            remedy = f"Mend it on {self.ref} with `pytest --shipgate-update`."
            return parse_baseline(data, f"{self.ref}:{name}", remedy)
        except ConfigError:
            # The change that mends a bad merge has to be able to pass.
            for earlier in reversed(self._repository.log(path, self._commit)):
                data = self._repository.read(earlier.id, self._repository.root / earlier.path) or b""
                with suppress(ConfigError):
                    stored = parse_baseline(data, "")
                    self.review.append(
                        f"the baseline at {self.ref} is damaged, so recall is compared with that of {earlier.id[:8]}"
                    )
                    return stored
            raise

    def _refuse_uncommitted(self) -> None:
        """A first baseline that will never reach the ref would make every class new in every run."""
        if (path := self._today.baseline_path) is None or not path.exists():
            return
        path = real(path)
        home = Repository(path.parent)
        if home.ignores(path) or (self._config_is_new and not home.tracks(path)):
            raise ConfigError(
                f"{self._today.baseline} is not in git, so no run could be compared with it. "
                "Take it out of .gitignore if it is there, and commit it with the config."
            )
