import json
from pathlib import Path


def load():
    return json.loads(Path("out.json").read_text())["results"]["results"]
