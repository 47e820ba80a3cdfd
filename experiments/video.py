"""Table 4 and Figure 7: video prediction in three driving domains, and then in five.

Every method but the published parts uses the library's default network. Joint training gets as many steps as the
separate experts have together.
"""

from functools import partial
from pathlib import Path

from benchmarks.forecast import DOMAINS
from experiments.cache import Cache, say
from experiments.command import Parser, one_line_errors
from experiments.data.folders import existing, fingerprint
from experiments.report import average, markdown, new_figure, publish
from expertgate import Bank, drawings
from expertgate.kinds.forecast import KIND, forecaster
from expertgate.kinds.forecast.finding import read_clips

FINE_TUNED, GATE = "one model, fine-tuned in sequence", "Expert Gate"
PUBLISHED = "Expert Gate, published parts"
GATES = {PUBLISHED: {"preset": "paper"}, "Expert Gate, every expert from nothing": {"sources": 0}, GATE: {}}


class Study:
    def __init__(self, options):
        self.options, self.steps = options, options.steps or (2 if options.quick else forecaster.STEPS)
        data = None if options.quick else fingerprint(existing(options.data))
        recipe = {"rate": forecaster.RATE, "parts": repr(KIND.presets)}
        self.cache = Cache(options.out, "video", {"data": data, "seed": options.seed, "steps": self.steps, **recipe})
        self.domains = drawings.TASKS[:2] if options.quick else DOMAINS

    def data(self, domain, split):
        if self.options.quick:
            return [drawings.film(domain, 17, 0) if split == "train" else drawings.film(domain, 7, 1)]
        return [existing(self.options.data / domain / split)]

    def open(self, *name):
        return Bank(self.cache.folder / "banks" / "+".join(name), device=self.options.device)

    def learn(self, bank, task, domains, **options):
        if task not in (known.name for known in bank.tasks()):
            say(f"making {bank.path.name}: {task}")
            clips = [clip for domain in domains for clip in self.data(domain, "train")]
            options |= {"encoder": "light"} if self.options.quick and "preset" not in options else {}
            bank.learn(task, clips, kind="forecast", steps=self.steps * len(domains), seed=self.options.seed, **options)
        return bank

    def gated(self, method, domains):
        """An expert does not depend on later ones, so a bank of the first few is a copy."""
        bank, part = self.open(method), self.open(method, *domains)
        for domain in domains:
            self.learn(bank, domain, [domain], **GATES[method])
        if not part.tasks():
            bank.copy(*domains, to=part)
        return part

    def fine_tuned(self, domains):
        """A bank whose one earlier task is the next one's source, and is then forgotten."""
        bank = self.open(FINE_TUNED, *domains)
        if not bank.tasks() and domains[1:]:
            self.fine_tuned(domains[:-1]).copy(domains[-2], to=bank)
        for task in self.learn(bank, domains[-1], domains[-1:]).tasks()[:-1]:
            bank.forget(task.name)
        return bank

    def scores(self, name, make, domains):
        def measure():
            bank = make(domains)
            tasks = [task.name for task in bank.tasks()]
            tests = {domain: {domain if tasks[1:] else tasks[0]: self.data(domain, "test")} for domain in domains}
            return {domain: vars(*bank.evaluate(test).tasks.values()) for domain, test in tests.items()}

        return self.cache.json(f"{name}-{len(domains)}", measure)


def table(study, domains):
    methods = {
        FINE_TUNED: study.fine_tuned,
        "joint training": lambda domains: study.learn(study.open("joint", *domains), "all", domains),
        **{method: partial(study.gated, method) for method in GATES},
    }
    if study.options.published_only:
        methods = {PUBLISHED: methods[PUBLISHED]}
    found = {name: study.scores(name, make, domains) for name, make in methods.items()}

    def column(method, measure):
        return {domain: scores[measure] for domain, scores in found[method].items()}

    def row(name, method, prefix=""):
        l1, repeating = column(method, f"{prefix}l1"), column(PUBLISHED, "input_l1")
        ratio = average({domain: l1[domain] / repeating[domain] for domain in domains})
        routing = f"{average(column(method, 'routing')):.1%}" if method in GATES and not prefix else ""
        errors = (f"{value:.2f}" for value in (*l1.values(), average(l1)))
        return [name, *errors, f"{ratio:.3f}", f"{average(column(method, f'{prefix}psnr')):.2f}", routing]

    rows = [row("repeat the last frame", PUBLISHED, "input_"), *(row(method, method) for method in methods)]
    rows += [row(f"{method}, task given", method, "oracle_") for method in methods if method in GATES]
    header = ["L1, out of 255", *domains, "average", "over repeating", "PSNR, dB", "routing"]
    name = f"table4-{len(domains)}{'-published' * study.options.published_only}"
    publish(study.cache, name, f"Table 4, {len(domains)} domains", [markdown(header, rows)], found)


def strip(study):
    banks = {"fine-tuned in sequence": study.fine_tuned(study.domains), GATE: study.gated(GATE, study.domains)}
    figure = new_figure(8.6, 2.1 * len(study.domains))
    for domain, axes in zip(study.domains, figure.subplots(len(study.domains), 4), strict=True):
        windows = list(read_clips(study.data(domain, "test"), None, split="test").clips[0].windows(6))
        frames = list(windows[len(windows) // 2].frames())
        forecasts = {name: bank.predict(frames[:3], always=True).output[-1] for name, bank in banks.items()}
        pictures = {"last given frame": frames[2], **forecasts, "three frames later": frames[-1]}
        for one, (title, picture) in zip(axes, pictures.items(), strict=True):
            one.imshow(picture)
            one.set(xticks=[], yticks=[], title=title if domain == study.domains[0] else "")
        axes[0].set_ylabel(domain)
    publish(study.cache, "figure7", "Figure 7", [], {}, figure)


if __name__ == "__main__":
    parser = Parser(__doc__, size=None)
    parser.sources.add_argument("data", nargs="?", type=Path, metavar="DATA", help="holds DOMAIN/{train,test}/CLIP/")
    parser.add_argument("--published-only", action="store_true", help="the row of the published parts alone")
    with one_line_errors():
        study = Study(parser.parse_args())
        for count in sorted({len(study.domains[:3]), len(study.domains)}):
            table(study, study.domains[:count])
        if not study.options.published_only:
            strip(study)
