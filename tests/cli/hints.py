"""A user who pastes any complete command that `init` prints, and otherwise picks among the options that it shows."""

import re
import shlex

from pytest_shipgate.cli import main

PLACEHOLDER = re.compile(r"\b(COLUMN|VALUE|FILE|NAMES|PREFIX)\b")


def follow(arguments, capsys, answers=""):
    """Return the last exit code and all that was said.

    `answers` are the right options. Each is used only once `init` has shown it, and `--option=` removes one.
    """
    words = [part for word in shlex.split(answers) for part in (word.split("=", 1) if word[:2] == "--" else [word])]
    unused, said = dict(zip(words[::2], words[1::2], strict=True)), ""
    while True:
        code = main(arguments)
        captured = capsys.readouterr()
        said += captured.out + captured.err
        commands = re.findall(r"^  pytest-shipgate (init .*)", captured.err, re.MULTILINE)
        if complete := [command for command in commands if not PLACEHOLDER.search(command)]:
            assert shlex.split(complete[0]) != arguments, said
            arguments = shlex.split(complete[0])
            continue
        shown = re.findall(r"--[a-z-]+", captured.err)
        if code == 0 or not (picked := [option for option in unused if option in shown]):
            return code, said
        for option in [option for option in unused if option in picked or not unused[option]]:
            if option in arguments:
                at = arguments.index(option)
                arguments = arguments[:at] + arguments[at + 2 :]
            if value := unused.pop(option):
                arguments = [*arguments, f"{option}={value}"]
