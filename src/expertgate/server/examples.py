"""A `curl` command for each route. They run in the order of the routes, and touch no task but one of their own."""

from typing import Any

ADDRESS = "http://127.0.0.1:8000"
TASK = "docs-example"
ABOUT = (
    "The examples run in order, in a folder where `expertgate demo --keep tour` has run, on a bank that classifies. "
    f"They make the task `{TASK}`, change only that, and forget it again. After one that answers 202, wait until "
    "`GET /learning` says that it has ended."
)


def _each(folder: str) -> str:
    return f"""find {folder} -name '*.png' | sed 's/.*/form = "file=@&;filename=&"/' | curl -K -"""


_STAR = "tour/new/star-shapes.png"
_ROWS = f"""-F 'corrections=[{{"input": "star-shapes.png", "task": "{TASK}", "label": "circle"}}]'"""
_COMMANDS = {
    ("post", "/predict"): (f"curl --data-binary @{_STAR}", ""),
    ("post", "/tasks/preview"): (_each("tour/photos/shapes"), f"?name={TASK}"),
    ("post", "/tasks"): (_each("tour/photos/shapes"), f"?name={TASK}"),
    ("delete", "/learning"): ("curl -X DELETE", f"?name={TASK}"),
    ("post", "/discover"): (_each("tour/new"), ""),
    ("post", "/correct/preview"): (f"curl {_ROWS}", ""),
    ("post", "/correct"): (f"curl -F file=@{_STAR} {_ROWS}", ""),
    ("post", "/rename"): ("curl -X POST", f"?name={TASK}&class=star&to=sun"),
    ("post", "/undo"): ("curl -X POST", f"?name={TASK}"),
    ("delete", "/tasks"): ("curl -X DELETE", f"?name={TASK}"),
}


def add_examples(schema: dict[str, Any], order: list[tuple[str, str]]) -> None:
    """As `x-codeSamples`, which other viewers of OpenAPI show too. OpenAPI itself groups routes by their path."""
    for number, (method, path) in enumerate(order):
        operation = schema["paths"][path][method]
        command, query = ("curl", "") if method == "get" else _COMMANDS[method, path]
        token = ' -H "Authorization: Bearer $EXPERTGATE_TOKEN"' * ("security" in operation)
        operation["x-codeSamples"] = [{"lang": "Shell", "source": f"{command}{token} '{ADDRESS}{path}{query}'"}]
        operation["x-order"] = number
    schema["info"]["x-examples"] = ABOUT
