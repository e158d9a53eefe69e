"""A coding agent that works in the folder that it is given. A script stands in for its model."""

from pathlib import Path

# By a word of the request: the file to edit, the text to find, and what to put in its place.
EDITS = {
    "discount": ("prices.py", "* share * share", "* share"),
    "currency": ("settings.json", "USD", "EUR"),
}


def work(prompt, workspace):
    for word, (path, old, new) in EDITS.items():
        if word in prompt:
            file = Path(workspace, path)
            text = file.read_text()
            file.write_text(text.replace(old, new))
            calls = [
                {"name": "read_file", "args": {"path": path}, "result": text},
                {"name": "write_file", "args": {"path": path}, "result": "written"},
            ]
            return {"output": f"I edited {path}.", "tool_calls": calls}
    return {"output": "I found nothing to change.", "tool_calls": []}
