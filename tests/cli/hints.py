"""A user who pastes whatever `init` prints, and knows only what it asks for."""

import shlex

from pytest_shipgate.cli import main

CAPITALS = ("COLUMN", "VALUE", "FILE", "NAMES", "COLUMN=VALUE")


def follow(arguments, capsys, answers=None):
    """The last exit code and all that was said. `answers` fill in the capitals, by option."""
    said = ""
    for _ in range(4):
        code = main(arguments)
        captured = capsys.readouterr()
        said += captured.out + captured.err
        commands = [line for line in captured.err.splitlines() if line.startswith("  pytest-shipgate init ")]
        if not commands:
            return code, said
        words = shlex.split(commands[0])[1:]
        asked = {words[index - 1]: index for index, word in enumerate(words) if word in CAPITALS}
        if not asked.keys() <= (answers or {}).keys():
            return code, said
        for option, index in asked.items():
            words[index] = answers[option]
        arguments = words
    raise AssertionError(f"The hints go on and on:\n{said}")
