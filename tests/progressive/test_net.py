from concurrent.futures import ThreadPoolExecutor

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from torch import nn

from expertgate.progressive import Deformable, Lambda, Lateral, Parallel, ProgressiveNet, Residual, Skip


@pytest.fixture(autouse=True)
def _seeded():
    torch.manual_seed(0)


def dense(depth=1, outputs=2):
    hidden = [layer for _ in range(depth) for layer in (Lateral(nn.Linear(8, 8)), nn.ReLU())]
    return nn.Sequential(nn.Linear(4, 8), nn.ReLU(), *hidden, Lateral(nn.Linear(8, outputs), "head"))


def every_block():
    return nn.Sequential(
        nn.Conv2d(3, 4, 3, padding=1),
        Lateral(nn.Sequential(nn.Conv2d(4, 4, 3, padding=1), nn.BatchNorm2d(4))),
        Residual(Lateral(Deformable(4, 4)), nn.BatchNorm2d(4), nn.ReLU()),
        Skip(Lateral(nn.Conv2d(4, 4, 2, 2)), nn.Dropout(), Lateral(nn.ConvTranspose2d(4, 4, 2, 2))),
        Parallel(Lateral(nn.Conv2d(8, 2, 1)), nn.Identity(), reduce=None),
        Lateral(Parallel(nn.Identity(), nn.Conv2d(8, 2, 1), reduce="sum")),
        Lambda(torch.tanh),
        nn.Flatten(),
        Lateral(nn.Linear(32, 6)),
        nn.BatchNorm1d(6),
        nn.Unflatten(1, (2, 3)),
    )


def fit(net, column, x, y, steps=10, optimiser=None):
    optimiser = optimiser or torch.optim.AdamW(net.parameters(), lr=0.02)
    net.train()
    for _ in range(steps):
        optimiser.zero_grad(set_to_none=False)
        (loss := (net(x, column) - y).square().mean()).backward()
        optimiser.step()
    return loss.item()


def test_a_column_computes_the_papers_equation():
    net, x = ProgressiveNet(dense, lateral_scale=1), torch.randn(5, 4)
    a, b = (net.add(name).network for name in "ab")
    a1, b1 = a[0](x).relu(), b[0](x).relu()
    a2, b2 = a[2].layer(a1).relu(), (b[2].layer(b1) + b[2].links[0].layer(a1)).relu()
    torch.testing.assert_close(net(x, "b"), b[4].layer(b2) + b[4].links[0].layer(a2))


def test_frozen_columns_are_bit_identical_after_later_training():
    net, x, before = ProgressiveNet(every_block), torch.randn(6, 3, 4, 4), {}
    for name in "abc":
        column = net.add(name)
        fit(net, name, torch.randn(6, 3, 4, 4) + 3, torch.randn(6, 2, 3))
        assert all(link.scale != 0 for lateral in column.laterals.values() for link in lateral.links)
        before[name] = net.eval()(x, name)
    net.freeze()
    assert all(torch.equal(net.train()(x, name), output) for name, output in before.items())


def test_an_optimiser_from_before_the_freeze_cannot_move_a_column_until_it_is_unfrozen():
    net, x, y = ProgressiveNet(dense), torch.randn(9, 4), torch.randn(9, 2)
    optimiser = torch.optim.AdamW(net.add("a").parameters(), lr=0.1)
    fit(net, "a", x, y, optimiser=optimiser)
    before = net(x, "a")
    optimiser.add_param_group({"params": net.add("b").parameters()})
    fit(net, "b", x, -y, optimiser=optimiser)
    assert torch.equal(net(x, "a"), before)
    net.unfreeze("a")
    fit(net, "b", x, y, optimiser=optimiser)
    assert not torch.equal(net(x, "a"), before)


def test_laterals_start_at_zero_and_then_carry_what_a_parent_knows():
    x = torch.randn(512, 4)
    y = torch.stack([x[:, 0] * x[:, 1], x[:, 2].abs()], dim=1)
    net, losses = ProgressiveNet(dense), {}
    net.add("parent")
    fit(net, "parent", x, y, steps=400)
    for name, parents in ("alone", []), ("child", ["parent"]):
        torch.manual_seed(1)
        net.add(name, parents=parents)
    assert torch.equal(net(x, "alone"), net(x, "child"))
    for name in "alone", "child":
        net.unfreeze(name)
        losses[name] = fit(net, name, x, y, steps=40)
    assert losses["child"] < losses["alone"] / 2


def test_only_the_columns_that_are_read_from_run():
    net, ran = ProgressiveNet(dense), []
    for name, parents in ("a", []), ("b", []), ("c", ["a"]), ("d", ["c"]), ("e", "all"):
        net.add(name, parents=parents).network.register_forward_hook(lambda *_, name=name: ran.append(name))
    net(torch.randn(1, 4), "d")
    assert ran == ["a", "c", "d"]


def test_columns_may_differ_in_depth_width_and_outputs():
    net = ProgressiveNet(dense, lateral_scale=1)
    net.add("shallow")
    net.add("deep", depth=3, outputs=5)
    head = Lateral(nn.Linear(3, 1), "head", link=lambda theirs: nn.Linear(theirs.in_features, 1))
    net.add("narrow.one", nn.Sequential(nn.Linear(4, 3), head))
    assert [net(torch.randn(7, 4), column.name).shape[1] for column in net] == [2, 5, 1]
    assert [column["links"] for column in net.describe()][1:] == [{"2": 1, "4": 0, "6": 0, "head": 1}, {"head": 2}]


def test_a_layer_that_is_called_twice_reads_the_matching_call():
    def twice():
        return nn.Sequential(layer := Lateral(nn.Linear(2, 2)), layer)

    net, x = ProgressiveNet(twice, lateral_scale=1), torch.randn(3, 2)
    a, b = (net.add(name).network[0].layer for name in "ab")
    torch.testing.assert_close(net(x, "b"), b(b(x) + a(x)) + a(a(x)))


def test_a_net_is_saved_as_a_state_dict_and_shared_by_threads():
    nets, inputs = [ProgressiveNet(dense, lateral_scale=1) for _ in range(2)], torch.randn(200, 3, 4)
    for net in nets:
        net.add("a"), net.add("b")
    nets[1].load_state_dict(nets[0].state_dict())
    with ThreadPoolExecutor(4) as threads:
        outputs = list(threads.map(lambda x: nets[1](x, "b"), inputs))
    assert all(torch.equal(output, nets[0](x, "b")) for x, output in zip(inputs, outputs, strict=True))


def test_mistakes_are_named_and_change_nothing():
    net = ProgressiveNet(dense)
    first, second = net.add("a"), net.add("b")
    before = net.describe()
    for error, cause, action in [
        (ValueError, "already a column", lambda: net.add("a")),
        (ValueError, "list of names", lambda: net.add("c", parents="a")),
        (KeyError, "no column 'z'", lambda: net.add("c", parents=["z"])),
        (ValueError, "shares weights", lambda: net.add("c", first.network)),
        (ValueError, "no Lateral layer", lambda: net.add("c", nn.Linear(4, 2))),
        (ValueError, "holds another", lambda: Lateral(dense())),
        (ValueError, "'b' reads from 'a'", lambda: net.remove("a")),
        (RuntimeError, "reads from other columns", lambda: second.network(torch.randn(1, 4))),
    ]:
        with pytest.raises(error, match=cause):
            action()
    assert net.describe() == before
    net.remove("b")
    assert [column.name for column in net] == ["a"]


@given(st.randoms())
def test_without_ancestors_only_the_parents_run_and_no_column_changes(random):
    net, x, outputs = ProgressiveNet(dense, lateral_scale=1), torch.randn(3, 4), {}
    for name in "abcdefghi":
        parents = random.sample(list(outputs), min(2, len(outputs)))
        assert sorted(net.add(name, parents=parents, ancestors=False).needs) == sorted(parents)
        outputs[name] = net(x, name)
    assert all(torch.equal(net(x, name), output) for name, output in outputs.items())


def test_a_parent_is_read_as_it_was_before_a_change_in_place():
    class InPlace(nn.Module):
        def __init__(self):
            super().__init__()
            self.lateral = Lateral(nn.Linear(2, 2))

        def forward(self, x):
            return (h := x.clone()).add_(self.lateral(h))

    net, x = ProgressiveNet(InPlace, lateral_scale=1), torch.randn(3, 2)
    a, b = (net.add(name).network.lateral.layer for name in "ab")
    with torch.no_grad():
        torch.testing.assert_close(net(x, "b"), x + b(x) + a(x))


def test_a_link_to_a_layer_of_zeros_can_still_learn():
    net, x = ProgressiveNet(dense), torch.randn(9, 4)
    for weight in net.add("a").laterals["head"].parameters():
        nn.init.zeros_(weight)
    (link,) = net.add("b").laterals["head"].links
    fit(net, "b", x, x[:, :2])
    assert link.scale != 0
