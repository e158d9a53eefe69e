"""The providers whose clients take their address from a variable."""

import re
from typing import NamedTuple


class Provider(NamedTuple):
    # A client may read several of these, so none is set if the user set another.
    variables: tuple[str, ...]
    # Its own address. Empty if it has no single one, so that only a user's own is relayed.
    url: str = ""
    # The variables that hold its key, and how its keys begin.
    keys: tuple[str, ...] = ()
    key_start: str | None = None
    # Whether its variables are set even if no key for it is in sight.
    is_usual: bool = False


_GEMINI = "https://generativelanguage.googleapis.com/v1beta"
_GEMINI_KEYS = ("GEMINI_API_KEY", "GOOGLE_API_KEY")
VERTEX = "https://aiplatform.googleapis.com"

# The keys of providers whose address the relay does not know.
OTHER_KEYS = re.compile(
    r"(AZURE|COHERE|DASHSCOPE|DEEPINFRA|FIREWORKS|HF|HUGGINGFACE|MOONSHOT|NVIDIA|PERPLEXITY"
    r"|SAMBANOVA|TOGETHER|VLLM|WATSONX)\w*_(KEY|TOKEN)"
)
# By the name that LiteLLM and CrewAI put before a model's.
PROVIDERS = {
    "openai": Provider(
        ("OPENAI_BASE_URL", "OPENAI_API_BASE"),
        "https://api.openai.com/v1",
        ("OPENAI_API_KEY",),
        is_usual=True,
    ),
    "anthropic": Provider(
        ("ANTHROPIC_BASE_URL",),
        "https://api.anthropic.com/v1",
        ("ANTHROPIC_API_KEY",),
        "sk-ant-",
        is_usual=True,
    ),
    "gemini": Provider(("GOOGLE_GEMINI_BASE_URL",), _GEMINI, _GEMINI_KEYS, "AIza", is_usual=True),
    "gemini, by LiteLLM": Provider(("GEMINI_API_BASE",), _GEMINI, _GEMINI_KEYS),
    "groq": Provider(
        ("GROQ_BASE_URL", "GROQ_API_BASE"),
        "https://api.groq.com/openai/v1",
        ("GROQ_API_KEY",),
        "gsk_",
    ),
    "openrouter": Provider(
        ("OPENROUTER_BASE_URL", "OPENROUTER_API_BASE"),
        "https://openrouter.ai/api/v1",
        ("OPENROUTER_API_KEY",),
        "sk-or-",
    ),
    "mistral": Provider(("MISTRAL_API_BASE",), "https://api.mistral.ai/v1", ("MISTRAL_API_KEY",)),
    "deepseek": Provider(
        ("DEEPSEEK_BASE_URL",), "https://api.deepseek.com/v1", ("DEEPSEEK_API_KEY",)
    ),
    "xai": Provider(("XAI_API_BASE",), "https://api.x.ai/v1", ("XAI_API_KEY",), "xai-"),
    "cerebras": Provider(
        ("CEREBRAS_BASE_URL", "CEREBRAS_API_BASE"),
        "https://api.cerebras.ai/v1",
        ("CEREBRAS_API_KEY",),
        "csk-",
    ),
    "ollama": Provider(
        ("OLLAMA_HOST", "OLLAMA_API_BASE"), "http://localhost:11434", ("OLLAMA_API_KEY",), "ollama"
    ),
    "vertex": Provider(("GOOGLE_VERTEX_BASE_URL",), VERTEX),
    "vertex, by Anthropic": Provider(
        ("ANTHROPIC_VERTEX_BASE_URL",), f"{VERTEX}/v1", ("ANTHROPIC_VERTEX_PROJECT_ID",)
    ),
    # These outrank one above, or have no single default.
    "others": Provider(
        (
            *("ANTHROPIC_API_URL", "ANTHROPIC_API_BASE", "DEEPSEEK_API_BASE", "OLLAMA_BASE_URL"),
            *("AZURE_OPENAI_ENDPOINT", "AZURE_API_BASE", "AZURE_ENDPOINT", "VERTEXAI_API_BASE"),
        )
    ),
}
