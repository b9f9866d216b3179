"""What the HTML report is made of. `.plot()` draws the same plots."""

from importlib.resources import files


def asset(name: str) -> str:
    return files(__name__).joinpath(name).read_text(encoding="utf-8")
