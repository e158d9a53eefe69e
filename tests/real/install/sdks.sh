#!/usr/bin/env bash
# Clients whose calls the relay must route as they would go without it.
set -euo pipefail
home="$HILLGATE_TEST_CACHE/sdks"
uv="$(dirname "$0")/../../../.venv/bin/uv"
[ -x "$home/bin/python" ] || "$uv" venv --quiet "$home"
"$uv" pip install --quiet --compile-bytecode --python "$home" \
  'crewai[anthropic,google-genai,litellm]' groq ollama claude-agent-sdk
