"""Reads a count of tokens, as any provider or SDK writes it."""

from typing import Any

from hillgate.system.net.model_replies import Json, Tokens

_INPUT = (
    *("input_tokens", "inputTokens", "prompt_tokens", "promptTokens", "promptTokenCount"),
    "prompt_eval_count",
)
_OUTPUT = (
    *("output_tokens", "outputTokens", "completion_tokens", "completionTokens"),
    *("candidatesTokenCount", "eval_count"),
)
_TOTAL = ("total_tokens", "totalTokens", "totalTokenCount")
# Anthropic and Bedrock count these beside the input, and the others within it.
_READ_APART = ("cache_read_input_tokens", "cacheReadInputTokens")
_WRITTEN_APART = ("cache_creation_input_tokens", "cacheWriteInputTokens")
_READ = ("cached_tokens", "cachedContentTokenCount", "prompt_cache_hit_tokens", *_READ_APART)
_WRITTEN = ("cache_write_tokens", *_WRITTEN_APART)
_DETAILS = ("prompt_tokens_details", "input_tokens_details")


def read_tokens(usage: Any) -> Tokens | None:
    if not isinstance(usage, dict):
        return None
    counts = dict(usage)
    for details in map(usage.get, _DETAILS):
        counts |= details if isinstance(details, dict) else {}
    found = _first(counts, _INPUT), _first(counts, _OUTPUT)
    if found == (None, None):
        return None
    tokens_in = (found[0] or 0) + _count(counts, "toolUsePromptTokenCount")
    tokens_out = (found[1] or 0) + _count(counts, "thoughtsTokenCount")
    # Gateways pass Anthropic's names on beside a prompt_tokens that includes them.
    if "prompt_tokens" not in counts:
        tokens_in += _count(counts, *_READ_APART) + _count(counts, *_WRITTEN_APART)
    # Behind an OpenAI-compatible address, thinking may show only in the total.
    tokens_out = max(tokens_out, _count(counts, *_TOTAL) - tokens_in)
    return Tokens(tokens_in, tokens_out, _count(counts, *_READ), _count(counts, *_WRITTEN))


def _first(counts: Json, names: tuple[str, ...]) -> int | None:
    given = (counts[name] for name in names if name in counts)
    return next((int(n) for n in given if _is_count(n)), None)


def _count(counts: Json, *names: str) -> int:
    return _first(counts, names) or 0


def _is_count(value: Any) -> bool:
    return type(value) in (int, float) and 0 <= value < 10**12
