"""What `learn` and `merge` say of a task."""

from itertools import islice
from typing import TYPE_CHECKING

from expertgate.cli.terminal import count, percent, show
from expertgate.errors import name_some
from expertgate.results.intervals import with_interval
from expertgate.results.tasks import Learned, TaskInfo
from expertgate.store.manifest import GENERALIST

if TYPE_CHECKING:
    from expertgate.kinds import Display


MOST_SUSPECTS = 50


def knowledge(task: TaskInfo) -> str:
    classes = f" in {count(len(task.classes), 'class', 'classes')}" if task.classes else ""
    return count(task.examples, _display(task).example) + classes


def show_learned(learned: Learned) -> None:
    task = learned.task
    skipped = f"; {count(len(learned.skipped), 'file')} skipped" if learned.skipped else ""
    show(f"Learned '{task.name}' from {learned.origin}. It knows {knowledge(task)}{skipped}.")
    if learned.new_classes:
        show(f"New classes: {name_some(learned.new_classes)}.")
    _show_validation(learned)
    if learned.suspects:
        show(f"{count(len(learned.suspects), 'label')} may be wrong:")
        for suspect in learned.suspects[:MOST_SUSPECTS]:
            show(f"  {suspect}")
    baseline, so = _display(task).baseline, _display(task).no_gain
    if task.gain is not None and task.gain <= 0:
        show(f"Its expert did no better than {baseline}{so}. For more, --replace it with more data or --steps.")
    if task.score is not None:
        show(f"Its last episodes of training scored {task.score:.1f} on average.")
    if task.parents:
        show(f"Its column reads from {', '.join(map(repr, task.parents))}.")
    # The generalist is no task of the user's, and matters only as a source.
    related = ((name, value) for name, value in learned.relatedness.items() if name != GENERALIST or task.source)
    for name, value in islice(related, 1):
        how = "started from there, by LwF" if task.transfer == "lwf" else "was fine-tuned from there"
        started = f" Its expert {how}." if task.transfer else ""
        show(f"It is most related to '{name}' ({value:.2f}; 1 is the same task).{started}")
    if learned.tuning_lost:
        flawless = percent(task.accuracy) == percent(1 - len(task.untried) / len(task.classes))
        why = "it makes no mistake, so tuning was not tried" if flawless else "tuning did not beat it"
        why = "nothing could be shown, so tuning was not tried" if task.accuracy is None else why
        show(f"The linear expert was kept: on validation examples {why}.")
    for overlap in learned.overlaps:
        shares = f"about {overlap.takes:.0%} of that task's pictures, and lose about {overlap.gives:.0%} of its own"
        show(f"It overlaps '{overlap.task}': it will take {shares} to it.")
    if any(overlap.is_large for overlap in learned.overlaps):
        show("Tasks whose inputs look alike cannot be told apart. When you know the task, say so with --task.")
    if not learned.overlaps:
        unsure = "Too few of the pictures were new to tell whether it overlaps another task."
        show(unsure if learned.routing is None else "It overlaps no other task.")


def _show_validation(learned: Learned) -> None:
    task, found = learned.task, list[str]()
    if task.groups is not None:
        show(f"They fall into {count(task.groups, 'independent group')}: shots of one object count as one.")
    if task.gain is not None:
        found.append(f"{task.gain:.1f} dB gained over {_display(task).baseline}")
    measures = {"routed to it": (learned.routing, learned.routing_interval)}
    if task.classes[1:]:
        accuracies = {
            "balanced accuracy": (task.accuracy, task.accuracy_interval),
            "picture accuracy": (task.picture_accuracy, task.picture_accuracy_interval),
        }
        measures = accuracies | measures
    if found := found + [f"{with_interval(*share)} {name}" for name, share in measures.items() if share[0] is not None]:
        show(f"On {learned.validation or 'validation examples'}: {', '.join(found)}.")
    if task.untried and task.classes[1:]:
        why = "validation pictures" if learned.validation else "pictures of a second object"
        counted = "No accuracy can be stated" if task.accuracy is None else "They count as wrong"
        show(f"These classes could not be tried: {name_some(task.untried)}. {counted} until they have {why}.")


def _display(task: TaskInfo) -> Display:
    from expertgate.kinds import load_kind  # It imports torch.

    return load_kind(task.kind).display
