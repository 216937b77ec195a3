import shlex

import pytest


@pytest.fixture
def shell(cli, tmp_path, monkeypatch):
    """Runs a command line in an empty folder."""
    monkeypatch.chdir(tmp_path)
    return lambda line: cli(*shlex.split(line))
