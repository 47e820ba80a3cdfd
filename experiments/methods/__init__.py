"""Expert Gate, and everything that it is compared with. Accuracies are given by task, and run from 0 to 1."""
