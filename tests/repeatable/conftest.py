import functools

import pytest
from repeating import Stat


@pytest.fixture
def stat(tmp_path):
    return functools.partial(Stat, tmp_path / "counts.json")
