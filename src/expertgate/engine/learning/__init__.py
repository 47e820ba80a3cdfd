"""The training phase. Start at `algorithm`."""
