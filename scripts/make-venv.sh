#!/bin/bash
# Makes an empty Python environment in the given folder.
set -euo pipefail
venv=${1:?usage: make-venv.sh FOLDER}

python3 -c 'import ensurepip' 2>/dev/null || "$(dirname "$0")/install-system.sh" python3-venv
python3 -m venv --clear "$venv"
