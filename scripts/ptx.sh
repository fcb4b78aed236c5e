#!/bin/bash
# Runs scripts/ptx.py with NVIDIA's compiler and assembler, which it installs in .cuda/tools/.
set -euo pipefail
cd "$(dirname "$0")/.."
# A sourced ROS puts its own packages here, and pip would take them for installed.
unset PYTHONPATH

tools=.cuda/tools
stamp=$(cat scripts/requirements/ptx.txt <(pwd -P) | sha256sum)
if [[ $(cat $tools/stamp 2>/dev/null) != "$stamp" ]]; then
  echo "Installing NVIDIA's compiler in $tools"
  scripts/make-venv.sh $tools
  $tools/bin/python -m pip install --quiet --requirement scripts/requirements/ptx.txt
  echo "$stamp" >$tools/stamp
fi
exec $tools/bin/python scripts/ptx.py "$@"
