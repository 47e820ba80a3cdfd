"""A linear probe: logistic regression on the frozen network, with the task given."""

import torch
from torch.nn.functional import cross_entropy

from experiments.study import share

LAST_LAYER, ALL_FEATURES = -1, 0
PENALTIES = (10, 3, 1, 0.3, 0.1, 0.03, 0.01, 3e-3, 1e-3, 3e-4, 1e-4, 1e-5)


def linear_probe(study, tasks, group):
    """From the layer `group` on. The last layer is the usual probe; all the features are the gates' input."""

    def probe(task):
        found, columns = study.features(task), study.encoder.layer_groups[group]
        train, test = found["train"][:, columns], found["test"][:, columns]
        penalty, predict = fit_probe(train, found["train_labels"], found["folds"])
        return {"penalty": penalty, "accuracy": share(predict(test) == found["test_labels"])}

    return {task: study.cache.json(f"probe/{task}-group{group}", lambda t=task: probe(t))["accuracy"] for task in tasks}


def fit_probe(features, labels, folds):
    """The penalty that does best on the rows that `folds` (folds, examples) leave out, and its fit to all the rows."""
    mean, spread = features.mean(dim=0), features.var(dim=0).mean().sqrt()
    x, classes = (features - mean) / spread, int(labels.max()) + 1
    # The folds and the final fit are independent problems, which are solved side by side.
    fitted = torch.cat([folds, torch.ones_like(folds[:1])]).T
    targets, shares = labels[:, None].expand_as(fitted), fitted / fitted.sum(dim=0)
    weight = torch.zeros(x.shape[1], classes, fitted.shape[1], requires_grad=True)
    bias = torch.zeros(classes, fitted.shape[1], requires_grad=True)

    def logits():
        return (x @ weight.flatten(1)).view(len(x), classes, -1) + bias

    trials = []
    for penalty in PENALTIES:
        _minimise(
            lambda penalty=penalty: (
                (shares * cross_entropy(logits(), targets, reduction="none")).sum()
                + penalty * weight.square().sum() / 2
            ),
            [weight, bias],
        )
        with torch.no_grad():
            errors = int(logits().argmax(dim=1).ne(targets)[~fitted].sum())
            loss = float(cross_entropy(logits(), targets, reduction="none")[~fitted].sum())
            trials.append(((errors, loss), penalty, weight[..., -1].clone(), bias[:, -1].clone()))
    _, penalty, best_weight, best_bias = min(trials, key=lambda trial: trial[0])
    return penalty, lambda new: ((new - mean) / spread @ best_weight + best_bias).argmax(dim=1)


def _minimise(loss, parameters):
    optimiser = torch.optim.LBFGS(
        parameters, max_iter=200, history_size=10, tolerance_change=1e-7, line_search_fn="strong_wolfe"
    )

    def closure():
        optimiser.zero_grad()
        (value := loss()).backward()
        return value

    optimiser.step(closure)
