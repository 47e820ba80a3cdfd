"""Learning, answering, evaluating and editing, for any kind of bank. None is known here by name."""
