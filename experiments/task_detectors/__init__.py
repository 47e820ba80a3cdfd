"""The experiments of Task Detectors for Progressive Systems: python -m experiments.task_detectors NAME --help."""
