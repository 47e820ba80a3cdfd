"""The confusion matrices: games frame by frame, and faces in batches of 8."""

from experiments.report import markdown, publish
from experiments.task_detectors.scores import confusion, errors, f1


def run(faces, games):
    for suite, batch in (games, 1), (faces, 8):
        matrix = confusion(errors(suite), batch)
        rows = [[task, *row] for task, row in zip(suite.tasks, matrix.tolist(), strict=True)]
        parts = [markdown(["true task", *suite.tasks], rows), f"Average F1 in batches of {batch}: {f1(matrix):.4f}"]
        publish(
            suite.cache, "confusions", f"Routing of {suite.name}", parts, {"matrix": matrix.tolist(), "f1": f1(matrix)}
        )
