"""Results as Markdown on the screen, and as JSON and PNG on disk."""

from io import BytesIO
from statistics import fmean

from matplotlib.figure import Figure
from scipy.stats import sem, t

from experiments.cache import say


def markdown(header, rows):
    lines = [header, ["---", *["---:"] * (len(header) - 1)], *rows]
    return "\n".join(f"| {' | '.join(map(str, line))} |" for line in lines)


def percent(value):
    return "-" if value is None else f"{100 * value:.1f}"


def average(by_task):
    return fmean(by_task.values())


def task_table(corner, rows, tasks):
    """`rows` is {name: {task: share}}, shown in percent. Only a row with every task has an average."""
    lines = [
        [name, *(percent(row.get(task)) for task in tasks), percent(average(row) if len(row) == len(tasks) else None)]
        for name, row in rows.items()
    ]
    return markdown([corner, *tasks, "average"], lines)


def over_seeds(runs):
    """From {name: share} for each seed: the means, with Student's 95% intervals."""
    rows = []
    for name in runs[0]:
        values = [run[name] for run in runs]
        half = t.ppf(0.975, len(values) - 1) * sem(values)
        rows.append([name, f"{percent(fmean(values))} ± {percent(half)}", ", ".join(map(percent, values))])
    return markdown([f"{len(runs)} seeds", "mean", "each"], rows)


def new_figure(width, height):
    return Figure(figsize=(width, height), dpi=130, layout="constrained")


def publish(cache, name, title, parts, results, figure=None):
    """Print the title and the `parts` of text, and write `results` and the figure beside the saved work."""
    print(f"## {title} ({cache.folder.name})", *parts, sep="\n\n", end="\n\n", flush=True)
    say(f"wrote {cache.write_json(f'{name}.json', results)}")
    if figure:
        figure.savefig(png := BytesIO(), format="png")
        say(f"wrote {cache.write(f'{name}.png', png.getvalue())}")
