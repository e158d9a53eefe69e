#!/usr/bin/env bash
# The agent frameworks whose model calls the relay must capture and replay.
set -euo pipefail
home="$HILLGATE_TEST_CACHE/frameworks"
root="$(dirname "$0")/../../.."
uv="$root/.venv/bin/uv"
[ -x "$home/bin/python" ] || "$uv" venv --quiet "$home"
"$uv" pip install --quiet --compile-bytecode --python "$home" \
  openai-agents 'pydantic-ai-slim[openai,anthropic,google]' \
  langchain langchain-openai langchain-anthropic -r "$root/examples/python_agent/requirements.txt"
cp "$root/examples/typescript_agent/package.json" "$home"
npm install --silent --no-audit --no-fund --no-package-lock --prefix "$home" @ai-sdk/anthropic@3
