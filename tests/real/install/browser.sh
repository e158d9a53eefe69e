#!/usr/bin/env bash
# Debian's Chromium and Firefox, for the tests of report.html.
set -euo pipefail

command -v chromium >/dev/null && command -v firefox-esr >/dev/null && exit
apt-get update -qq
DEBIAN_FRONTEND=noninteractive apt-get install -qq --no-install-recommends \
  chromium firefox-esr fonts-dejavu-core
