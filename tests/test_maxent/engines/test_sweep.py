"""A quick sample of the benchmark that forces random models through chains."""

import pytest
from sweep import trial


@pytest.mark.parametrize("first", range(0, 30, 10))
def test_no_random_model_is_silently_wrong(first):
    outcomes = dict(reversed(trial(seed)) for seed in range(first, first + 10))
    assert [line for line, outcome in outcomes.items() if outcome == "wrong"] == []
    assert list(outcomes.values()).count("right") >= 8


@pytest.mark.parametrize("seed", [201, 238, 264, 586])
def test_hard_models(seed):
    """Relations under a stiff taper, an event that no draw shows, a face of one complex, and a false side."""
    outcome, line = trial(seed)
    assert outcome == "right", line
