"""What the other gate, and several sources, give beside the defaults."""

from benchmarks.common import SIX, machine, parser, report, teach
from expertgate.encoders.weights import SMALL


def evaluate(arguments, name, tasks, **options):
    data = {task: arguments.data / task for task in tasks}
    return teach(arguments.out / SMALL / name, data, **{"encoder": SMALL} | options).evaluate(data)


def autoencoder(arguments):
    scores = evaluate(arguments, "autoencoder", SIX, gate="autoencoder")
    report("autoencoder gate on six: routing", f"{scores.routing:.2%}", ">= 99%", scores.routing >= 0.99)
    report("autoencoder gate on six: accuracy", f"{scores.accuracy:.2%}")
    report("autoencoder gate on six: own pictures turned away", f"{scores.unknown:.2%}")


def sources(arguments):
    tasks = ("actions", "scenes", "letters", "street-digits", "mnist", "traffic-signs", "textures", "steel-defects")
    small = {"preset": "paper", "encoder": "resnet18.a1_in1k@64", "reference": arguments.reference}
    for count in 1, 3:
        scores = evaluate(arguments, f"sources-{count}", tasks, sources=count, **small)
        print("  by task:", *(f"{task} {found.oracle:.1%}" for task, found in scores.tasks.items()))
        report(f"whole networks at 64 px, --sources {count}: task given", f"{scores.oracle:.2%}")


def main():
    parts = {part.__name__: part for part in (autoencoder, sources)}
    options = parser(__doc__, resumable=True)
    options.add_argument("--only", nargs="+", choices=parts, default=list(parts))
    options.add_argument("--reference", help="general photos; by default, imagenet-sample beside the data")
    arguments = options.parse_args()
    arguments.reference = arguments.reference or arguments.data.parent / "imagenet-sample"
    print(machine())
    for part in arguments.only:
        parts[part](arguments)


if __name__ == "__main__":
    main()
