"""A few seconds of the soak. `make soak` runs it for longer."""
from soak.runner import soak


def test_soak():
    assert soak(seed=1, seconds=5)["write"] > 0
