import pytest

from pytest_shipgate.cli import main


@pytest.fixture
def command(project, capsys):
    def run(*arguments):
        capsys.readouterr()
        status = main(list(arguments))
        out, err = capsys.readouterr()
        return out if status == 0 else err

    return run
