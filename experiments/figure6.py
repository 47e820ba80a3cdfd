"""Figure 6: LwF from a source task against fine-tuning from ImageNet, beside the two tasks' relatedness.

A source other than ImageNet is the network fine-tuned on that task. street-digits stands for the paper's SVHN.
"""

from experiments.command import main
from experiments.methods.autoencoders import related
from experiments.methods.networks import FINE_TUNE, IMAGENET, LWF, accuracy, chain
from experiments.report import markdown, new_figure, percent, publish
from expertgate.engine.relatedness import LWF_ABOVE

SOURCES = {"actions": "scenes", "letters": "street-digits", "mnist": "street-digits", "cars": "flowers"}


def run(study):
    study.check([*SOURCES, *SOURCES.values()])
    pairs = [compare(study, source, target) for target, other in SOURCES.items() for source in (other, IMAGENET)]
    rows = [
        [
            f"{pair['source']} -> {pair['target']}",
            f"{pair['relatedness']:.2f}",
            percent(pair[FINE_TUNE]),
            percent(pair[LWF]),
            f"{100 * (pair[LWF] - pair[FINE_TUNE]):+.1f}",
        ]
        for pair in pairs
    ]
    table = markdown(["transfer", "relatedness", "fine-tuned from ImageNet", "LwF from the source", "gain"], rows)
    publish(study.cache, "figure6", "Figure 6: LwF against fine-tuning", [table], {"pairs": pairs}, draw(pairs))
    return {f"LwF's gain, {pair['source']} -> {pair['target']}": pair[LWF] - pair[FINE_TUNE] for pair in pairs}


def compare(study, source, target):
    start = () if source == IMAGENET else chain(FINE_TUNE, source)
    return {
        "source": source,
        "target": target,
        "relatedness": related(study, target, [source])[source],
        FINE_TUNE: accuracy(study, chain(FINE_TUNE, target), target),
        LWF: accuracy(study, start + chain(LWF, target), target),
    }


def draw(pairs):
    figure = new_figure(10, 6.5)
    above, below = figure.subplots(2, sharex=True, height_ratios=[3, 2])
    for shift, method, label in (-0.2, FINE_TUNE, "fine-tuned from ImageNet"), (0.2, LWF, "LwF from the source"):
        heights = [100 * pair[method] for pair in pairs]
        bars = above.bar([x + shift for x in range(len(pairs))], heights, 0.4, label=label)
        above.bar_label(bars, fmt="%.1f", fontsize=8)
    above.set(ylabel="accuracy on the target (%)", ylim=(0, 108))
    names = [f"{pair['source']}\n→ {pair['target']}\n({pair['relatedness']:.2f})" for pair in pairs]
    below.bar(range(len(pairs)), [pair["relatedness"] for pair in pairs], 0.5, color="silver", tick_label=names)
    below.axhline(LWF_ABOVE, color="tab:red", label=f"a bank uses LwF above {LWF_ABOVE}")
    below.set(xlabel="source → target (relatedness)", ylabel="relatedness")
    figure.legend(loc="outside upper center", ncols=3)
    return figure


if __name__ == "__main__":
    main(__doc__, run)
