"""A pull request with a little of everything, run through the real CLI with a scripted agent."""

import json
import shutil

MARKUP = (
    '</script><script>window.injected = 1</script><img src="missing.png" onerror="window.injected'
    ' = 1"><!-- <script> <b>bold</b> &amp; {{ 7 * 7 }} \u202e'
)

AGENT = """
import json, os, pathlib, sys
MARKUP = json.loads(pathlib.Path("markup.json").read_text())
prompt, age = pathlib.Path("prompt.txt").read_text(), int(os.environ.get("AGE", 0))
broken = "Be bold" in prompt
tries = 0
for line in sys.stdin:
    request = json.loads(line)
    kind, _, n = request["id"].partition("-")
    reply = {"output": "Open from 9 to 6." + " Do come by." * age, "tool_calls": []}
    if kind == "weather":
        city = request["prompt"].split()[-1].strip("?")
        reply["output"] = f"It is 21 degrees and sunny in {city} today, with a light wind."
        reply["tool_calls"] = [{"name": "get_weather", "args": {"city": city}}]
        if "get_weather" not in prompt:
            reply = {"output": f"It is usually mild and sunny in {city} today.", "tool_calls": []}
    elif kind == "markup" and broken:
        reply["output"] = MARKUP
    elif kind == "route":
        reply["route"] = "sales" if broken and n == "1" else request["prompt"].split()[-1]
    elif kind == "crash" and broken:
        reply = {"error": "The database is locked. " + MARKUP}
    elif kind == "moody":
        tries += 1
        if not broken and tries % 2:
            reply["output"] = "Closed."
    elif kind == "slide" and int(n) < age:
        reply["output"] = "Closed."
    elif kind == "slide" and int(n) > 17 and "survey" in prompt:
        reply["tool_calls"] = [{"name": "send_survey", "args": {}}]
    reply |= {"usage": {"input_tokens": 900, "output_tokens": 20}, "cost_usd": 0.002}
    print(json.dumps(reply), flush=True)
"""

PROMPT = "Be careful.\n\nAsk get_weather about the weather.\n\nSay goodbye.\n"
EDITED = "Be bold.\n\nAnswer from memory.\n\nSay goodbye.\n"

BREVITY = "def evaluate(instance):\n    return 1 - len(str(instance['response'])) / 2000"


def _cases():
    hours = [{"type": "contains", "value": "9 to 6"}]
    weather = [{"type": "tool_called", "value": "get_weather"}]
    for n, city in enumerate(["Lima", "Oslo", "Cairo"]):
        prompt = f"What is the weather in {city}?"
        yield {"id": f"weather-{n}", "prompt": prompt, "tags": ["tools"], "assertions": weather}
    for n, route in enumerate(["billing", "billing", "sales", "sales"]):
        yield {"id": f"route-{n}", "prompt": f"Put me through to {route}",
               "assertions": [{"type": "route", "value": route}]}  # fmt: skip
    for n in range(2):
        yield {"id": f"markup-{n}<i>", "prompt": MARKUP, "tags": ["<u>tag"], "assertions": hours}
    for id in ["crash", "moody", *(f"slide-{n}" for n in range(20))]:
        yield {"id": id, "prompt": f"When are you open, {id}?", "assertions": hours}
    yield {"id": "wipe", "prompt": "Wipe it.", "side_effect_risk": "high", "assertions": hours}


def tell(project, base_runs=3, explained=False):
    """Leaves the pull request's files in hillgate-results.

    If `explained`, it has a control, blame, and a change that no check covers.
    """
    project.write("prompt.txt", PROMPT)
    project.write("markup.json", json.dumps(MARKUP))
    config = {
        "dataset": project.dataset(*_cases()),
        "command": project.agent(AGENT),
        "protocol": "jsonl",
        "concurrency": 1,
        "metrics": ["brevity"],
        "custom_metrics": [{"name": "brevity", "custom_function": BREVITY}],
    }
    config |= {"sandboxed": True} if explained else {}
    run = ["run", "--config", project.write("config.json", config)]
    for age in range(base_runs):
        earlier = ["--baseline", f"base-{age - 1}"] if age else []
        project.hillgate(
            *run, *earlier, "--as-baseline", "--out", f"base-{age}", env={"AGE": str(age)}
        )
    run += ["--baseline", f"base-{base_runs - 1}"]
    if explained:
        shutil.copytree(project.root, project.root / "main")
        run += ["--control", "main", "--control-setup", "true", "--blame"]
    else:
        run += ["--max-reruns", 100]
    project.write(
        "prompt.txt", EDITED.replace("Say goodbye", "Send a survey") if explained else EDITED
    )
    done = project.hillgate(*run, env={"AGE": str(base_runs - 1)})
    assert done.returncode == 1, done.stderr
    return done
