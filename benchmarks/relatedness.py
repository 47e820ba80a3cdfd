"""Whether the default gate's relatedness means what the paper's autoencoder's does.

Both gates are fitted on the same features, and rate the same pairs: every two tasks, and each task against itself with
none to all of its classes shared. The new task is made of test pictures, which had no part in defining the error.
"""

import torch

from benchmarks.accuracy import encoded
from benchmarks.common import FOURTEEN, lesson_of, machine, parser, report
from benchmarks.remembering import remembered_features
from benchmarks.sets import split_of
from expertgate.encoders.encoder import open_encoder
from expertgate.encoders.weights import SMALL
from expertgate.engine.relatedness import LWF_ABOVE, relatedness
from expertgate.gates.autoencoder import AutoencoderGate
from expertgate.gates.gaussian import GaussianGate
from expertgate.runtime.devices import choose_device


def fit_gates(encoder, x, y, classes):
    """A gate of each type for the pictures of `classes`, and the features that they are validated on."""
    rows = torch.isin(y, classes)
    lesson = lesson_of(encoder, x[rows], y[rows])
    gates = [
        gate(gate.fit(lesson, None), lesson.folds.each[0].statistics, encoder)
        for gate in (GaussianGate, AutoencoderGate)
    ]
    return gates, lesson.features[lesson.folds.first[0]]


def rate(new, old):
    return [relatedness(ours, new[1], {"old": theirs})["old"] for ours, theirs in zip(new[0], old[0], strict=True)]


def main():
    arguments = parser(__doc__, resumable=True).parse_args()
    encoder = open_encoder(SMALL, choose_device(None))
    print(machine())
    olds, news, pairs = {}, {}, []
    for task in FOURTEEN:
        with remembered_features(arguments.out):
            train, test = (encoded(encoder, [own])[:2] for own in split_of(arguments.data / task))
        classes = train[1].unique()
        olds[task], news[task] = fit_gates(encoder, *train, classes), fit_gates(encoder, *test, classes)
        half = len(classes) // 2
        old = fit_gates(encoder, *train, classes[:half])
        for shift in sorted({half * quarter // 4 for quarter in range(5)}):
            pairs.append(rate(fit_gates(encoder, *test, classes[shift : shift + half]), old))
    pairs += [rate(news[new], olds[old]) for new in FOURTEEN for old in FOURTEEN]

    gaussian, autoencoder = torch.tensor(pairs).T
    near = autoencoder > 0.5
    ranks = torch.stack([gaussian.argsort().argsort(), autoencoder.argsort().argsort()]).float()
    same = (gaussian > LWF_ABOVE) == (autoencoder > LWF_ABOVE)
    report("pairs", len(pairs))
    report("rank correlation", f"{torch.corrcoef(ranks)[0, 1]:.2f}")
    report(f"on the same side of {LWF_ABOVE}", f"{same.float().mean():.1%}")
    report("pairs that the autoencoder rates above 0.5", int(near.sum()))
    report(f"  of those, above {LWF_ABOVE}", int((autoencoder > LWF_ABOVE).sum()))
    report(f"  of those, on the same side of {LWF_ABOVE}", f"{same[near].float().mean():.1%}")
    report("  mean difference, Gaussian less autoencoder", f"{(gaussian - autoencoder)[near].mean():+.2f}")
    report("  mean absolute difference", f"{(gaussian - autoencoder)[near].abs().mean():.2f}")


if __name__ == "__main__":
    main()
