"""How a project's packages are installed, and which API keys its code reads."""

import re
import shlex
from collections.abc import Iterator, Mapping
from pathlib import Path

from msgspec import Struct

_NODE_PROGRAMS = {"node", "npm", "npx", "pnpm", "yarn", "tsx", "ts-node"}
_KEY = re.compile(r"\b(?!HILLGATE_|GITHUB_|YOUR_)([A-Z][A-Z\d_]*_API_KEY|HF_TOKEN)\b")
# Another secret counts only where it is read from the environment, or listed in an example .env.
_SECRET = r"(?!HILLGATE_|GITHUB_)([A-Z][A-Z\d_]*_(?:KEY|TOKEN|SECRET|PASSWORD|SID))\b"
_READ_SECRET = re.compile(rf"""(?:(?:getenv|environ\.get)\(["']|process\.env\.){_SECRET}""")
_LISTED_SECRET = re.compile(f"^{_SECRET}", re.MULTILINE)
_SET_BY_THE_RUNNER = r"(?:PATH|HOME|CI|PWD|USER|LANG|TMPDIR)\b|GITHUB_|RUNNER_|HILLGATE_"
# Without these the code stops: os.environ["NAME"], and a settings class's field with no default.
_DEMANDED = re.compile(
    rf"""environ\[["'](?!{_SET_BY_THE_RUNNER})([A-Z][A-Z\d_]+)["']\](?!\s*=[^=])"""
)
_SETTINGS = re.compile(r"^class \w+\(BaseSettings\):.*\n((?:[ \t].*\n|\n)+)", re.MULTILINE)
_REQUIRED_FIELD = re.compile(r"^    ([A-Za-z]\w*): [\w.\[\]]+ *(?:#.*)?$", re.MULTILINE)
_PREFIX = re.compile(r"""env_prefix ?= ?["'](\w*)""")
# An SDK reads its key by itself, so the code may name only the SDK or a model.
_IMPLIED_KEYS = {
    "OPENAI_API_KEY": r"""openai\b|["']gpt-|from (agents|crewai) import""",
    "ANTHROPIC_API_KEY": r"""anthropic\b|["']claude-""",
    "GOOGLE_API_KEY": r"""google[._-](genai|gla|adk)|["']gemini-""",
    "GEMINI_API_KEY": r"""["']gemini/""",
    "GROQ_API_KEY": r"groq\b",
    "OPENROUTER_API_KEY": r"""["']openrouter[:/]""",
    "HF_TOKEN": r"InferenceClientModel|HfApiModel",
}


class Install(Struct, frozen=True):
    command: str
    # The file that it installs from.
    manifest: Path
    # The command for the Python that has the packages, if that is not the one on the PATH.
    python: str | None = None


def is_node_program(program: str) -> bool:
    return Path(program).name in _NODE_PROGRAMS


def node_install(sources: Mapping[Path, str]) -> Install | None:
    commands = {
        "package-lock.json": "npm ci",
        "pnpm-lock.yaml": "corepack enable && pnpm install --frozen-lockfile",
        "yarn.lock": "corepack enable && yarn install --frozen-lockfile",
        "package.json": "npm install",
    }
    found = (Install(commands[name], Path(name)) for name in commands if Path(name) in sources)
    return next(found, None)


def python_install(sources: Mapping[Path, str], start: Path) -> Install | None:
    """From the manifest that is nearest to `start`, the agent's folder."""
    for folder in (start, *start.parents):
        place, project = shlex.quote(f"./{folder}"), folder / "pyproject.toml"
        where = f" --project {place}" if folder.parts else ""
        if (lock := folder / "uv.lock") in sources:
            return Install(f"uv sync{where}", lock, f"uv run{where} python")
        if folder / "poetry.lock" in sources or "[tool.poetry" in sources.get(project, ""):
            # The project itself is imported from the checkout.
            install = f"pip install poetry && poetry install --no-root{where}"
            return Install(install, project, f"poetry run{where} python")
        if (listed := folder / "requirements.txt") in sources:
            return Install(f"pip install -r {shlex.quote(str(listed))}", listed)
        if "[project]" in sources.get(project, "") or (project := folder / "setup.py") in sources:
            return Install(f"pip install {place if folder.parts else '.'}", project)
    return None


def key_variables(sources: Mapping[Path, str]) -> list[str]:
    """The keys that the code, its SDKs or an example .env name, and the variables it must have."""
    code = "\n".join(text for file, text in sources.items() if is_code(file))
    examples = "\n".join(text for file, text in sources.items() if ".env" in file.name)
    named = set(_KEY.findall(f"{code}\n{examples}"))
    implied = {key for key, sign in _IMPLIED_KEYS.items() if re.search(sign, code)}
    # Code that names one provider's key may use another's SDK to reach it.
    keys = named if named & _IMPLIED_KEYS.keys() else named | implied
    keys |= {*_READ_SECRET.findall(code), *_LISTED_SECRET.findall(examples)}
    return sorted({*keys, *_DEMANDED.findall(code), *_required_settings(code)})


def _required_settings(code: str) -> Iterator[str]:
    for body in _SETTINGS.findall(f"{code}\n"):
        prefix = "".join(_PREFIX.findall(body))
        yield from (f"{prefix}{name}".upper() for name in _REQUIRED_FIELD.findall(body))


def is_code(file: Path) -> bool:
    return bool(re.fullmatch(r"\.(py|[cm]?[jt]sx?|go|rb|rs|java|kt|cs|php)", file.suffix))
