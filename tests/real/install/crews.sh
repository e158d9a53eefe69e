#!/usr/bin/env bash
# CrewAI and smolagents. CrewAI needs an older OpenAI SDK than the other frameworks do.
set -euo pipefail
home="$HILLGATE_TEST_CACHE/crews"
uv="$(dirname "$0")/../../../.venv/bin/uv"
[ -x "$home/bin/python" ] || "$uv" venv --quiet "$home"
"$uv" pip install --quiet --python "$home" crewai 'smolagents[openai]'
