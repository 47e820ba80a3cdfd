"""Where pictures come from.

A source has a `name`, an `identity` that changes when its pictures do, `reference()` for general photos, and
`split(task, "train" or "test")`. Both give something that `Bank.learn` takes.
"""
