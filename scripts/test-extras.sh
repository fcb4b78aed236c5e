#!/bin/bash
# Installs the wheel with Stable-Baselines3 and Ray in .extras/, and tests it with them.
set -euo pipefail
cd "$(dirname "$0")/.."
unset PYTHONPATH

wheel=$(echo dist/safecount-*.whl)
[[ -x .extras/bin/python ]] || scripts/make-venv.sh .extras
.extras/bin/python -m pip install --quiet "${wheel}[ray,sb3]" pytest
.extras/bin/python -m pip install --quiet --no-deps --force-reinstall "$wheel"
scripts/isolated.sh .extras/bin/python -m pytest --override-ini pythonpath= tests/extras "$@"
