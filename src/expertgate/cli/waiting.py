"""Of all that the hub's client reports, the command shows only that it is waiting. Our own error says what failed."""

import logging
import os
import re

from expertgate.cli.terminal import say

_WAIT = re.compile(r"(Rate limited\. Waiting|Retrying in) ([\d.]+)s.*\[Retry (\d+)/(\d+)\]")


def report_only_waits() -> None:
    if os.environ.setdefault("HF_HUB_VERBOSITY", "error") == "error":
        retries = logging.getLogger("huggingface_hub.utils._http")
        retries.setLevel(logging.WARNING)
        retries.addFilter(_say_wait)


def _say_wait(record: logging.LogRecord) -> bool:
    if wait := _WAIT.match(record.getMessage()):
        why = "asks us to wait" if wait[1].startswith("Rate") else "did not send the encoder"
        say(f"The model hub {why}. Waiting {float(wait[2]):g} s before retry {wait[3]} of {wait[4]} (Ctrl-C stops it).")
    return record.levelno >= logging.ERROR
