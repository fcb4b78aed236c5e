#!/bin/bash
# Installs the Python packages for tests, linters and benchmarks in .venv/.
set -euo pipefail
cd "$(dirname "$0")/.."
# A sourced ROS puts its own packages here, and pip would take them for installed.
unset PYTHONPATH

stamp=$(cat scripts/requirements/dev.txt <(pwd -P) | sha256sum)
[[ $(cat .venv/stamp 2>/dev/null) != "$stamp" ]] || exit 0

echo "Installing Python tools in .venv"
[[ -x .venv/bin/python ]] || scripts/make-venv.sh .venv
.venv/bin/python -m pip install --quiet --requirement scripts/requirements/dev.txt
echo "$stamp" >.venv/stamp
