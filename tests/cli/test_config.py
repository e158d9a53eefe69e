"""The default config, and variables in its URLs."""

import pytest

from hillgate.run.options import OPTIONS
from hillgate.run.settings import load_settings
from hillgate.system import values
from hillgate.system.errors import HillgateError

URL_OPTIONS = [option for option in OPTIONS.values() if option.parse is values.url]


def test_the_default_config_serves_only_for_want_of_a_dataset(project):
    assert "No dataset" in project.hillgate("run").stderr
    project.hillgate("init")
    assert project.hillgate("run").returncode == 0
    assert "--config hillgate.yaml" in project.results()["source"]["reproduce"]
    assert "evals/cases.json is valid" in project.hillgate("validate").stdout
    project.write("hillgate.yaml", "not-an-option: 1")
    assert project.hillgate("validate", "evals/cases.json").returncode == 0
    assert project.hillgate("compare", "hillgate-results", "hillgate-results").returncode == 0


@pytest.mark.parametrize("option", URL_OPTIONS, ids=lambda option: option.name)
def test_every_url_takes_variables(tmp_path, option):
    config = tmp_path / "config.yaml"
    config.write_text(f"{option.name}: ${{HOST}}/${{VERSION:-v1}}")

    def load(environ, unused=(), **given):
        settings = load_settings({"config": config, **given}, environ, unused)
        return getattr(getattr(settings, option.group), option.attribute)

    assert load({"HOST": "http://a"}) == "http://a/v1"
    assert load({}, **{option.name: "http://b"}) == "http://b"
    assert load({}, unused=[option.name]) is None
    with pytest.raises(HillgateError, match="HOST is not set"):
        load({"HOST": ""})
    with pytest.raises(HillgateError, match="must expand to a URL") as refused:
        load({"HOST": "hunter2"})
    assert "hunter2" not in str(refused.value)
