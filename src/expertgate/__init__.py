"""Learn image tasks one after another, and answer any picture with no task label."""
