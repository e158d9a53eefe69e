"""promptfoo's assertions, transforms and prompts that are code, run by real Node and Python."""

import json
import shutil
from pathlib import Path

import pytest
from click.testing import CliRunner

from hillgate.cli import main
from hillgate.results.storable import fingerprint
from hillgate.system.errors import HillgateError
from tests.support.grading import grade, grader_for
from tests.support.readers import load, write

pytestmark = pytest.mark.skipif(not shutil.which("node"), reason="Node.js is not installed")

ANSWER = '{"bird": "owl"}'
FILES = {
    "c/one.js": "module.exports = (output) => { console.log('{\"output\": 0}'); return true; };",
    "c/many.cjs": "module.exports = { no: () => false, set: (o, c) => c.config.n === 2 };",
    "c/late.mjs": "export default async (output) => output.includes('owl');",
    "c/bird.js": "module.exports = (output) => JSON.parse(output).bird;",
    "c/checks.py": "def get_assert(o, c): return 'owl' in o\ndef no(o, c): return False\n"
    "def get_transform(o, c): return o.upper()\n",
}


def js(value, **more):
    return {"type": "javascript", "value": value, **more}


def py(value, **more):
    return {"type": "python", "value": value, **more}


ASSERTIONS = {
    "pass": [
        js("output.includes(context.vars.word) && context.prompt === 'Say owl';"),
        js("output.includes('{{word}}')"),
        js("const n = output.length; n > 3"),
        js("const n = output.length; return n > 3;"),
        js("const n = 2;\nreturn {pass: true, score: 0, reason: 'fine'};", threshold=0.5),
        js("0.5", threshold=0.5),
        js("false", type="not-javascript"),
        js("file://c/one.js"),
        js("file://c/late.mjs"),
        js("file://c/many.cjs:set", config={"n": 2}),
        js("output.bird === 'owl'", transform="JSON.parse(output)"),
        {"type": "equals", "value": "owl", "transform": "file://c/bird.js"},
        {"type": "not-contains", "value": "bird", "transform": "JSON.parse(output).bird"},
        {"type": "contains", "value": "OWL", "transform": "file://c/checks.py"},
        py("json.loads(output)['bird'] == context['vars']['word']"),
        py("n = math.floor(1.5)\nreturn {'pass_': n == 1, 'score': 1, 'reason': ''}"),
        py("return 0.1"),
        py("'True'"),
        py("file://c/checks.py"),
    ],
    "fail": [
        js("output.length < 5"),
        js("0"),
        js("0.4", threshold=0.5),
        js("{pass: false, score: 1, reason: 'too short'}"),
        js("file://c/many.cjs:no"),
        {"type": "contains", "value": "bird", "transform": "JSON.parse(output).bird"},
        py("{'pass': True, 'score': 0.4, 'reason': ''}", threshold=0.5),
        py("-1"),
        py("file://c/checks.py:no"),
    ],
    "error": [
        js("output.a.b"),
        js("output.a.b", type="not-javascript"),
        js("Promise.reject(new Error('no'))"),
        js("'true'"),
        js("NaN"),
        js("const a = 1;\na === 1"),
        js("{pass: 'yes'}"),
        {"type": "not-contains", "value": "x", "transform": "output.bird"},
        py("1 / 0"),
        py("1 / 0", type="not-python"),
        py("None"),
        js("process.exit(0)"),
        js("(() => { for (;;); })()"),
    ],
}


def config(*assertions, prompt="Say {{word}}", **test):
    tests = [{"description": "a", "vars": {"word": "owl"}, "assert": list(assertions), **test}]
    return {"prompts": [prompt], "providers": ["echo"], "tests": tests}


def hillgate(*arguments):
    return CliRunner().invoke(main, [*arguments, "--dataset", "evals/c.json"])


@pytest.mark.parametrize("status", ASSERTIONS)
def test_code_decides_as_it_does_in_promptfoo(status):
    for name, text in FILES.items():
        write(f"evals/{name}", text)
    # Paths start at the config, wherever the test is written.
    written = config(*ASSERTIONS[status])
    write("evals/more/tests.json", written["tests"])
    (case,) = load(written | {"tests": "file://more/tests.json"}, "evals/c.json").cases
    checks = grade(case, ANSWER, options={"timeout-seconds": "3"})
    assert len(checks) == len(ASSERTIONS[status])
    assert [check.reason for check in checks if check.status != status] == []


def test_the_tests_transform_comes_before_the_assertions():
    written = config(
        {"type": "equals", "value": "owl", "transform": "output.bird"},
        py("output == {'bird': 'owl'}"),
        options={"transform": "JSON.parse(output)"},
    )
    assert [check.status for check in grade(load(written).cases[0], ANSWER)] == ["pass", "pass"]


def test_a_tables_columns_are_the_variables():
    table = "Question,__expected\nowl,fn:output.includes(context.vars.Question)\n"
    assert grade(load(table, "t.csv").cases[0], ANSWER)[0].status == "pass"


@pytest.mark.parametrize(
    "assertion", [js("file://a.js"), {"type": "is-json", "transform": "file://a.js"}]
)
def test_editing_the_code_or_a_variable_edits_the_check(assertion):
    write("a.js", "module.exports = () => false;")
    (before,) = load(config(assertion)).cases
    (other,) = load(config(assertion, vars={"word": "owl", "limit": 9})).cases
    write("a.js", "module.exports = () => true;")
    (after,) = load(config(assertion)).cases
    assert len({fingerprint(case).checks for case in (before, other, after)}) == 3
    with pytest.raises(HillgateError, match="has been edited"):
        grade(before, ANSWER)


@pytest.mark.parametrize(
    ("assertion", "environ", "message"),
    [
        (js("output.("), {}, "does not load.*SyntaxError"),
        (py("output.("), {}, "does not load.*SyntaxError"),
        (js("true"), {"PATH": "/nowhere"}, "node is not on the PATH.*setup-node"),
    ],
)
def test_code_that_cannot_run_stops_the_run_before_any_answer(assertion, environ, message):
    cases = load(config(assertion)).cases
    with grader_for(environ=environ) as grader, pytest.raises(HillgateError, match=message):
        grader.prepare(cases)


@pytest.mark.parametrize(
    ("name", "code"),
    [
        ("p.py:build", "open('ran', 'w')\ndef build(c): return 'Say ' + c['vars']['word']"),
        (
            "p.py",
            "import json, sys\nopen('ran', 'w')\n"
            "print('Say', *json.loads(sys.argv[1])['vars'].values())",
        ),
        (
            "p.js",
            "require('fs').writeFileSync('ran', '');\n"
            "module.exports = async ({vars}) => [{role: 'user', content: `Say ${vars.word}`}];",
        ),
    ],
)
def test_a_function_builds_the_prompt_but_never_for_validate(name, code):
    write(f"evals/{name.partition(':')[0]}", code)
    write("evals/c.json", config({"type": "equals", "value": "Say owl"}, prompt=f"file://{name}"))
    assert hillgate("validate").exit_code == 0
    assert not Path("ran").exists()
    done = hillgate("run", "--command", "cat", "--out", "out")
    assert done.exit_code == 0, done.output
    assert json.loads(Path("out/results.json").read_text())["totals"]["passed"] == 1


def test_a_prompt_function_that_throws_stops_the_run():
    write("evals/p.py", "def build(context): return context['gone']")
    write("evals/c.json", config(js("true"), prompt="file://p.py:build"))
    done = hillgate("run", "--command", "cat")
    assert (done.exit_code, "KeyError" in done.output) == (2, True)


SAYS = {"vars": {"word": "owl"}, "assert": [{"type": "equals", "value": "Say owl"}]}
JS_RAN = "require('fs').writeFileSync('ran', '');\nmodule.exports = "
MADE = SAYS | {"vars": {"bird": "owl", "word": "file://made"}}


@pytest.mark.parametrize(
    ("name", "code", "tests"),
    [
        ("made.py", f"open('ran', 'w')\ndef generate_tests(): return [{SAYS}]", "file://made"),
        ("made.js", f"{JS_RAN}[{SAYS}];", ["file://made"]),
        ("made.js", f"{JS_RAN}async (c) => [c.t];", [{"path": "made", "config": {"t": SAYS}}]),
        ("made.py", "open('ran', 'w')\ndef get_var(n, p, v): return {'output': v['bird']}", [MADE]),
        ("made.js", JS_RAN + "(name, prompt, vars) => ({output: vars.bird});", [MADE]),
    ],
)
def test_code_makes_tests_and_variables_but_never_for_validate(name, code, tests):
    write(f"evals/{name}", code)
    written = json.dumps({"prompts": ["Say {{word}}"], "tests": tests})
    write("evals/c.json", written.replace("made", name))
    assert hillgate("validate").exit_code == 0
    assert not Path("ran").exists()
    done = hillgate("run", "--command", "cat", "--out", "out")
    assert done.exit_code == 0, done.output
    assert json.loads(Path("out/results.json").read_text())["totals"]["passed"] == 1


@pytest.mark.parametrize(
    ("code", "tests", "message"),
    [
        ("def generate_tests(): return []", ["file://m.py", SAYS], "m.py made no tests"),
        ("def get_var(*_): return {'error': 'down'}", [{"vars": {"word": "file://m.py"}}], "down"),
    ],
)
def test_code_that_makes_nothing_stops_the_run(code, tests, message):
    write("evals/m.py", code)
    write("evals/c.json", {"prompts": ["Say {{word}}"], "tests": tests})
    done = hillgate("run", "--command", "cat")
    assert (done.exit_code, message in done.output) == (2, True), done.output
