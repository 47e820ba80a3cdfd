import pytest
import torch

from expertgate.errors import DataError
from expertgate.training.loop import train


def test_training_that_diverges_says_so():
    weight = torch.ones(1, requires_grad=True)
    optimiser = torch.optim.SGD([weight], lr=1e20)
    with pytest.raises(DataError, match="diverged at step 2"):
        train(optimiser, lambda _: weight.square().sum(), torch.arange(4), steps=5, batch=2, random=torch.Generator())
