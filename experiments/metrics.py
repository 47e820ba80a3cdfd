"""Measures of an accuracy matrix, where `matrix[t][j]` is the accuracy on task j after learning task t, for j <= t."""

from statistics import fmean


def final_accuracy(matrix):
    return fmean(matrix[-1])


def average_incremental_accuracy(matrix):
    """The accuracy over the tasks seen so far, averaged over every stage, the first included."""
    return fmean(map(fmean, matrix))


def forgetting(matrix):
    """How far each task but the last ends below its earlier best, on average. Negative if the tasks improved."""
    *earlier, last = matrix
    return fmean(max(row[task] for row in earlier[task:]) - last[task] for task in range(len(earlier)))


MEASURES = {
    "final accuracy": final_accuracy,
    "average incremental accuracy": average_incremental_accuracy,
    "forgetting": forgetting,
}
