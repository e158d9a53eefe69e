from pathlib import Path

import pytest

from hillgate.system.documents import read_config
from hillgate.system.errors import HillgateError
from tests.support.readers import write


def read(content, name):
    return read_config(Path(write(name, content)))


def test_yaml_scalars_stay_as_typed():
    config = read("a: No\nb: [1.10, 12:30, 2024-05-01, true]\nc:\non: ~\nd: ''", "c.yaml")
    typed = ["1.10", "12:30", "2024-05-01", "true"]
    assert config == {"a": "No", "b": typed, "c": None, "on": None, "d": ""}
    assert {type(item) for item in config["b"]} == {str}


def test_yaml_aliases_and_merges_work():
    config = read("a: &a {x: p, y: q}\nb: {y: r, <<: *a}\nc: *a", "c.yaml")
    assert (config["b"], config["c"]) == ({"x": "p", "y": "r"}, config["a"])


@pytest.mark.parametrize("name", ["c.json", "c.yaml"])
def test_an_empty_config_is_none(name):
    assert read("\n", name) is None


def test_whole_surrogate_pairs_and_escaped_backslashes_are_text():
    assert read(r'["\ud83d\ude00", "\\ud83d"]', "c.json") == ["😀", "\\ud83d"]


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("c.json", '{"a": {"b": 1},\n"b": "}",\n"a": 2}', 'c.json:3: the key "a" appears twice'),
        ("c.yaml", "a: 1\nb: 2\na: 3", "c.yaml:3: the key 'a' appears twice"),
        ("c.json", '["NaN",\nNaN]', "c.json:2: NaN is not a finite number"),
        ("c.json", "[-Infinity]", "not a finite number"),
        ("c.json", "1NaN", "not a finite number"),
        ("c.json", "[1e999]", "not a finite number"),
        ("c.json", f"[{'9' * 5000}]", "too long"),
        ("c.json", '[\n"\\ud83d"]', "c.json:2: \\ud83d is half of a character"),
        ("c.yaml", '"\\ud83d"', "not valid YAML"),
        ("c.json", '{"a": 1,}', "Remove the comma"),
        ("c.json", "// note\n{}", "JSON has no comments"),
        ("c.json", "{'a': 1}", "straight double quotes"),
        ("c.json", '{"a": [1', "ends early"),
        ("c.yaml", "a: b: c", "c.yaml:1: not valid YAML"),
        ("c.yaml", "a: {{word}}", "Quote text that starts with {{"),
        ("c.yaml", "a: &a [*a]", "names no finished &anchor"),
        ("c.yaml", "a: !include other.yaml", "the tag !include is not supported"),
        ("c.yaml", "a: привет, как дела".encode("cp1251"), "c.yaml is not text in UTF-8"),
        ("c.json", "{}".encode("utf-16-le"), "Save it as UTF-8"),
    ],
    ids=lambda value: ascii(value)[:30],
)
def test_a_faulty_file_is_refused_with_its_line_and_cure(name, content, message):
    with pytest.raises(HillgateError) as caught:
        read(content, name)
    assert message in str(caught.value)


@pytest.mark.parametrize("path", ["missing.yaml", "."])
def test_an_unreadable_path_is_named(path):
    with pytest.raises(HillgateError, match=f"Cannot read {path}"):
        read_config(Path(path))
