"""Reads `metrics` and `custom_metrics`, in hillgate's form or that of Google's Agents CLI."""

import contextlib
import re
from collections.abc import Collection
from pathlib import Path
from typing import Annotated, Any

import msgspec

from hillgate.evals.grading.judge import PASSING_SCORE, FaithfulnessJudge, QualityJudge
from hillgate.evals.options import EvalSettings
from hillgate.system import values
from hillgate.system.documents import read_text
from hillgate.system.errors import HillgateError
from hillgate.system.text import did_you_mean

RESPONSE_QUALITY = "response_quality"
BUILT_IN: dict[str, type[QualityJudge | FaithfulnessJudge]] = {
    RESPONSE_QUALITY: QualityJudge,
    "faithfulness": FaithfulnessJudge,
}

_BODIES = ("custom_function", "custom_function_file", "prompt_template")
_LIMITS = {"name", "threshold", "higher_is_better"}
_CLOUD_METRIC = re.compile(
    r"(multi_turn_(task_success|(general|text|tool_use|trajectory)_quality)"
    r"|final_response_(match|quality|reference_free)|(general|text|tool_use)_quality"
    r"|instruction_following|grounding|hallucination|safety|gecko_text2(image|video))(_v\d+)?",
    re.IGNORECASE,
)
_ASSERTION = re.compile(
    "exact_match|bleu|rouge.*|rubric|min_semantic_similarity|recall", re.IGNORECASE
)
_Finite = Annotated[float, msgspec.Meta(ge=-1e300, le=1e300)]


class Generation(msgspec.Struct):
    temperature: Annotated[float, msgspec.Meta(ge=0, le=2)] | None = None


class MetricConfig(msgspec.Struct):
    name: str
    threshold: _Finite | None = None
    higher_is_better: bool = True
    description: str = ""
    range: tuple[_Finite, _Finite] | None = None
    custom_function: str | None = None
    custom_function_file: str | None = None
    execution: str = "local"
    prompt_template: str | None = None
    judge_model: str | None = None
    judge_model_sampling_count: Annotated[int, msgspec.Meta(ge=1, le=32)] = 1
    judge_model_system_instruction: str = ""
    judge_model_generation_config: Generation | None = None


def read_metrics(settings: EvalSettings) -> list[MetricConfig]:
    """The metrics to run. Other custom metrics are only a pool to choose from."""
    origin = f"{settings.config}: " if settings.config else ""
    try:
        pool = _by_name(settings.custom_metrics, "custom_metrics")
        chosen = _by_name(settings.grading.metrics, "metrics")
        if pool and not chosen:
            raise ValueError(f"no metric is chosen. List one under metrics: {', '.join(pool)}.")
    except ValueError as fault:
        raise HillgateError(f"{origin}{fault}") from None
    configs, faults = [], []
    for name, entry in chosen.items():
        try:
            configs.append(_read(pool.get(name, {}) | entry, pool))
        except ValueError as fault:
            faults.append(f"{origin}metric '{name}': {fault}")
    if faults:
        raise HillgateError("\n".join(faults))
    return configs


def read_limits(settings: EvalSettings) -> dict[str, MetricConfig]:
    """Each metric's threshold and direction, for scores that another tool has already given."""
    try:
        pool = _by_name(settings.custom_metrics, "custom_metrics")
        chosen = _by_name(settings.grading.metrics, "metrics")
        entries = (pool.get(name, {}) | chosen.get(name, {}) for name in pool | chosen)
        return {e["name"]: _convert({k: e[k] for k in e.keys() & _LIMITS}) for e in entries}
    except ValueError as fault:
        raise HillgateError(f"{settings.config}: {fault}") from None


def words_in_metrics(settings: EvalSettings) -> frozenset[str]:
    """The words in the metrics' names, prompts and code, to tell which fields they read."""
    texts = []
    # Whatever is wrong with a metric is reported by the command that runs it.
    with contextlib.suppress(HillgateError):
        for config in read_metrics(settings):
            texts += [config.name, config.prompt_template or "", config.custom_function or ""]
            if file := config.custom_function_file:
                texts.append(read_text(Path(settings.config or "").parent / file))
    return frozenset(re.findall(r"\w+", " ".join(texts)))


def _by_name(entries: Collection[Any], key: str) -> dict[str, dict[str, Any]]:
    named: dict[str, dict[str, Any]] = {}
    for written in entries:
        entry = _plain(written) if isinstance(written, dict) else {"name": str(written)}
        name = entry.get("name")
        if not (isinstance(name, str) and name.strip()):
            raise ValueError(f"an entry of {key} has no name. Write it as '- name: my_metric'.")
        if named.setdefault(name, entry) != entry:
            raise ValueError(f"{key} has '{name}' twice. Keep one.")
    return named


def _plain(value: Any) -> Any:
    """Keys with underscores, and YAML's scalars as ordinary text."""
    if isinstance(value, dict):
        return {str(key).replace("-", "_"): _plain(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_plain(item) for item in value]
    return str(value) if isinstance(value, str) else value


def _read(entry: dict[str, Any], pool: Collection[str]) -> MetricConfig:
    bodies = [key for key in _BODIES if entry.get(key)]
    if "remote_custom_function" in entry or entry.get("execution", "local") != "local":
        raise ValueError(
            "remote execution exists only in Google's cloud. To run the code here, give it as "
            "custom_function and leave execution out."
        )
    if len(bodies) > 1:
        raise ValueError(f"it has both {bodies[0]} and {bodies[1]}. Keep one.")
    if not bodies:
        _refuse_all_but_built_in(entry["name"], pool)
        entry = {"threshold": PASSING_SCORE} | entry
    for key in sorted(entry.keys() - set(MetricConfig.__struct_fields__)):
        raise ValueError(f"'{key}' is not a field. {_hint(key, MetricConfig.__struct_fields__)}")
    return _convert(entry)


def _convert(entry: dict[str, Any]) -> MetricConfig:
    if "higher_is_better" in entry:
        try:
            entry = entry | {"higher_is_better": values.boolean(entry["higher_is_better"])}
        except ValueError:
            raise ValueError("higher_is_better must be true or false.") from None
    try:
        return msgspec.convert(entry, MetricConfig, strict=False)
    except msgspec.ValidationError as error:
        known = ", ".join(MetricConfig.__struct_fields__)
        raise ValueError(f"{error}. The fields are {known}.") from None


def _refuse_all_but_built_in(name: str, pool: Collection[str]) -> None:
    if _CLOUD_METRIC.fullmatch(name):
        raise ValueError(
            f"it runs only in Google's cloud. Use {RESPONSE_QUALITY}, rubric assertions or a "
            "custom metric in its place."
        )
    if _ASSERTION.fullmatch(name):
        raise ValueError("in hillgate this is an assertion. Put it on cases, or under defaults.")
    if name in pool and name not in BUILT_IN:
        raise ValueError(f"it has nothing to run. Give it one of {', '.join(_BODIES)}.")
    if name not in BUILT_IN:
        raise ValueError(f"there is no such metric. {_hint(name, [*BUILT_IN, *pool])}")


def _hint(word: str, known: Collection[str]) -> str:
    return did_you_mean(word, known, f"The choices are {', '.join(known)}.")
