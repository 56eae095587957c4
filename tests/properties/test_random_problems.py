import pytest

from tests.properties.draw import SEEDS, Draw
from tests.properties.trial import Trial


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("operation", ["contraction", "transpose", "elementwise", "reduce"])
def test_every_candidate_agrees_with_numpy(operation, seed):
    text, arguments = Draw(operation, seed).trial_arguments()
    Trial(text, **arguments).check()
