import pytest

from tests.export.programs import Program, tools


@pytest.fixture
def program(need, tmp_path):
    def build(detector, target="host", capacity=None):
        need(*tools(target))
        return Program(detector.model, target, tmp_path / target, capacity)

    return build
