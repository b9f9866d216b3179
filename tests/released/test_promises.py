"""What the first release put out still comes out, and the baseline and policy that it wrote still open.

`recorded` and `stored` were written by commit b9836d5. Never write them again with later code. When a release corrects
a wrong result, change that one value by hand.
"""

import json
from pathlib import Path

import pytest

from pytest_shipgate.stats.bounds import Rule
from tests.released.folder import Folder
from tests.released.lasting import ANY, as_data, differences
from tests.released.projects import PROJECTS


@pytest.mark.parametrize("play", PROJECTS, ids=lambda play: play.__name__)
def test_a_project_of_the_first_release_gives_the_same_results(play, tmp_path, monkeypatch):
    recorded = json.loads((Path(__file__).parent / "recorded" / f"{play.__name__}.json").read_text(encoding="utf-8"))
    monkeypatch.chdir(tmp_path)
    # That release shipped the plain search's threshold. The anchored one has its own oracles, and all else must hold.
    monkeypatch.setattr(Rule, "anchored", False)
    folder = Folder()
    play(folder)
    assert list(folder.outputs) == list(recorded)
    now = {step: as_data(step, outputs) for step, outputs in folder.outputs.items()}
    # The level that a failing class `supports` follows the anchored rule too.
    assert "\n".join(line for line in differences(recorded, now) if "/best/supports was" not in line) == ""


@pytest.mark.parametrize(
    ("now", "found"),
    [
        ({"counts": [1, 0.5], "words": "any", "added": 1}, []),
        ({"counts": [1, 0.5001], "words": "any"}, ["/counts/1 was 0.5, and is 0.5001"]),
        ({"counts": [1, None], "words": "any"}, ["/counts/1 was 0.5, and is None"]),
        ({"counts": [1], "words": "any"}, ["/counts was [1, 0.5], and is [1]"]),
        ({"counts": [1, 0.5]}, ["/words is gone"]),
    ],
)
def test_only_new_fields_and_other_words_are_allowed(now, found):
    assert list(differences({"counts": [1, 0.5], "words": ANY}, now)) == found
