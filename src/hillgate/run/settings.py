"""Turns flags or Action inputs, and a config file, into Settings."""

import os
import re
from collections.abc import Collection, Mapping
from pathlib import Path
from typing import Any

from msgspec.structs import asdict

from hillgate.run.options import GROUPS, OPTIONS, Settings
from hillgate.system import values
from hillgate.system.documents import read_config
from hillgate.system.documents.tree import settle
from hillgate.system.errors import HillgateError
from hillgate.system.redaction import Redactor, secret_arguments
from hillgate.system.text import did_you_mean

DEFAULT_CONFIG = "hillgate.yaml"
_VARIABLE = re.compile(r"\$\{(?P<name>\w+)(?::-(?P<default>[^}]*))?\}")

# Keys of Google Agents CLI's eval_config.yaml.
_ALIASES = {"metrics-to-run": "metrics"}
_CUSTOM_METRICS = "custom-metrics"
_DEFAULTS = "defaults"
_MAY_HOLD_SECRETS = {"agent-header", "agent-body", "command"}
AGENT_CHOICES = {"command", "agent-url", "agent-function"}
_FOR_HTTP_ONLY = ("agent-body", "agent-output", "agent-tool-calls")


def with_default_config(given: dict[str, Any]) -> dict[str, Any]:
    """For a command that needs a dataset."""
    if given.get("config") or given.get("dataset") or not Path(DEFAULT_CONFIG).is_file():
        return given
    return {**given, "config": DEFAULT_CONFIG}


def load_settings(
    given: Mapping[str, Any],
    environ: Mapping[str, str] = os.environ,
    unused: Collection[str] = (),
) -> Settings:
    """`given` maps option names to raw values. It beats the config, and empty means unset.

    The config's URLs take variables from `environ`. Those of `unused` options are left out.
    """
    return _with_given(_parse(given, origin=""), environ, unused)


def with_config(settings: Settings, path: Path, environ: Mapping[str, str]) -> Settings:
    """The same flags or inputs, over another config, for the sake of its agent."""
    unused = [name for name, option in OPTIONS.items() if option.group not in ("agent", "control")]
    return _with_given(settings.given | {"config": str(path)}, environ, unused)


def redactor_for(
    environ: Mapping[str, str], settings: Settings | None = None, known: Redactor | None = None
) -> Redactor:
    """A caller's `known` redactor takes the place of the environment's secrets and of `redact`."""
    settings = settings or Settings()
    # Keys on the agent's command line, in its headers or in its body are secret too.
    secrets = [environ.get(name, "") for name in (settings.agent.agent_header or {}).values()]
    secrets += secret_arguments(settings.agent.command)
    secrets += secret_arguments([settings.action.setup or "", settings.control.control_setup or ""])
    in_body = re.findall(r'"([\w-]+)"\s*:\s*"([^"{]+)"', settings.agent.agent_body or "")
    secrets += secret_arguments([f"{name}={value}" for name, value in in_body])
    return (known or Redactor(environ, settings.privacy.redact)).knowing(secrets)


def _with_given(
    parsed: dict[str, Any], environ: Mapping[str, str], unused: Collection[str]
) -> Settings:
    config = _read(parsed["config"]) if "config" in parsed else {}
    custom_metrics = config.pop(_CUSTOM_METRICS, None) or []
    if not isinstance(custom_metrics, list):
        raise HillgateError(f"{parsed['config']}: custom_metrics must be a list of metrics.")
    defaults = _defaults(config.pop(_DEFAULTS, None), parsed.get("config", ""))
    if AGENT_CHOICES & parsed.keys():
        config = {name: value for name, value in config.items() if name not in AGENT_CHOICES}
    origin = f"{parsed.get('config')}: "
    for name in [name for name in config if _names_variables(name, config[name])]:
        needed = name not in parsed and name not in unused
        config[name] = _expanded(config[name], environ, origin + name) if needed else None
    chosen = _parse(config, origin) | parsed
    groups = {
        group: kind(
            **{OPTIONS[n].attribute: v for n, v in chosen.items() if OPTIONS[n].group == group}
        )
        for group, kind in GROUPS.items()
    }
    settings = Settings(
        **groups,
        config=parsed.get("config"),
        custom_metrics=tuple(custom_metrics),
        given=parsed,
        chosen=frozenset(chosen),
        default_assertions=tuple(defaults.pop("assertions", ())),
        default_fields=defaults,
    )
    _refuse_conflicts(settings)
    return settings


def _names_variables(name: str, value: Any) -> bool:
    is_url = name in OPTIONS and OPTIONS[name].parse is values.url
    return is_url and isinstance(value, str) and bool(_VARIABLE.search(value))


def _expanded(template: str, environ: Mapping[str, str], place: str) -> str:
    def value_of(variable: re.Match[str]) -> str:
        value = environ.get(variable["name"], "").strip() or variable["default"]
        if value is None:
            raise HillgateError(
                f"{place}: the variable {variable['name']} is not set. Set it, or give a default, "
                f"as in ${{{variable['name']}:-http://localhost:8000}}."
            )
        return str(value)

    url = _VARIABLE.sub(value_of, template).strip()
    try:
        return url and values.url(url)
    except ValueError as wanted:
        # What a variable holds may be a secret.
        raise HillgateError(f"{place}: {template!r} must expand to {wanted}.") from None


def _defaults(defaults: Any, config: str) -> dict[str, Any]:
    if defaults is None:
        return {}
    if type(defaults) is not dict or type(defaults.get("assertions", [])) is not list:
        raise HillgateError(f"{config}: defaults must be written as {{assertions: [...]}}.")
    known = ("assertions", "state", "stubs", "workspace")
    for key in sorted(map(str, defaults.keys() - known)):
        names = ", ".join(known)
        raise HillgateError(f"{config}: defaults takes only {names}. Set '{key}' on each case.")
    return dict(defaults)


def _parse(raw: Mapping[str, Any], origin: str) -> dict[str, Any]:
    parsed, faults = {}, []
    for name, value in raw.items():
        if value in (None, []) or (isinstance(value, str) and not value.strip()):
            continue
        try:
            parsed[name] = OPTIONS[name].parse(value)
        except ValueError as wanted:
            shown = "the value given" if name in _MAY_HOLD_SECRETS else repr(value)
            faults.append(f"{origin}{name}: {shown} will not do. Give {wanted}.")
    if faults:
        raise HillgateError("\n".join(faults))
    return {name: value for name, value in parsed.items() if value is not None}


def _read(path: str) -> dict[str, Any]:
    document = read_config(Path(path), unsettled=(_DEFAULTS, "agent-body", "agent_body")) or {}
    if not isinstance(document, dict):
        raise HillgateError(f"{path}: a config maps option names to values, as in 'retries: 1'.")
    known = {*OPTIONS, _DEFAULTS, _CUSTOM_METRICS} - {"config", "github-token", "working-directory"}
    config, faults = {}, []
    for key, value in document.items():
        name = str(key).replace("_", "-")
        name = _ALIASES.get(name, name)
        if name in config:
            faults.append(f"{path}: '{name}' is set twice. Keep one.")
        elif name in OPTIONS.keys() - known:
            faults.append(f"{path}: '{key}' cannot be set in a config. Give it as a flag or input.")
        elif name not in known:
            cure = did_you_mean(name, known, "'hillgate run --help' lists them.")
            faults.append(f"{path}: '{key}' is not an option. {cure}")
        # Other options parse their own text, but a body's numbers and booleans are sent as such.
        config[name] = settle(value) if name == "agent-body" else value
    if faults:
        raise HillgateError("\n".join(faults))
    return config


def _refuse_conflicts(settings: Settings) -> None:
    selection = settings.dataset
    agent = {name.replace("_", "-"): value for name, value in asdict(settings.agent).items()}
    if (ways := [name for name in agent if name in AGENT_CHOICES and agent[name]])[1:]:
        raise HillgateError(
            f"Both {ways[0]} and {ways[1]} are set. Keep the one that is your agent."
        )
    for name in _FOR_HTTP_ONLY:
        if agent[name] and agent["agent-url"] and agent["agent-api"] != "http":
            raise HillgateError(f"{name} needs 'agent-api: http'. Set that, or leave out {name}.")
    if (settings.baseline.as_baseline or settings.baseline.archive) and (
        selection.case or selection.failed
    ):
        raise HillgateError(
            "as-baseline or archive with case or failed would drop the other cases' history. "
            "Run the whole dataset, or select by tag."
        )
    clashing = {"baseline": settings.baseline.baseline, "shard": selection.shard}
    for name, value in (clashing | {"resume": settings.agent.resume}).items():
        if value and settings.baseline.archive:
            raise HillgateError(f"archive keeps whole runs of its own. Leave out {name}.")
