"""The second opinion, on made-up features."""

from copy import replace

import pytest
import torch

from expertgate.gaussians.centres import Centres
from expertgate.gaussians.kernel import KernelRidge
from expertgate.gaussians.statistics import Statistics


@pytest.mark.parametrize("noise", [0, 1e-4])
def test_classes_of_copies_leave_a_far_picture_in_its_doubt(noise):
    random, labels = torch.Generator().manual_seed(0), torch.arange(60) % 2
    features = torch.randn(2, 800, generator=random)[labels] + noise * torch.randn(60, 800, generator=random)
    statistics = replace(Statistics.of(features, labels, 2), centres=Centres.of(features, torch.ones(60), labels)).cut()
    asked, p = torch.cat([features[:1], torch.randn(39, 800, generator=random)]), torch.full((40, 2), 0.5).double()
    revised = KernelRidge(statistics, statistics.variances())(p, asked, p[:, 0], p[:, 0])
    assert revised[0, 0] > 0.9
    torch.testing.assert_close(revised[1:], p[1:], atol=1e-3, rtol=0)
