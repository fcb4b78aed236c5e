#!/bin/bash
# Installs what is missing, then builds the ROS 2 package in .ros/. Arguments go to CMake.
set -euo pipefail
cd "$(dirname "$0")/.."
root=$(pwd -P)

if ! command -v cargo >/dev/null && [[ ! -x $HOME/.cargo/bin/cargo ]]; then
  echo "Rust is missing. Install version 1.89 or later, as https://rustup.rs describes." >&2
  exit 1
fi
command -v python3 >/dev/null || scripts/install-system.sh python3
python3 -c 'import os, sys, sysconfig
sys.exit(not os.path.exists(sysconfig.get_path("include") + "/Python.h"))' ||
  scripts/install-system.sh python3-dev
scripts/install-system.sh cmake g++ iproute2 libclang-dev make

export SAFECOUNT_BUILDING=1
. scripts/ros-env.sh
if [[ $SAFECOUNT_WORKSPACE == */wheels ]]; then
  env -u PYTHONPATH scripts/install-wheels.sh "$SAFECOUNT_WORKSPACE/venv"
  . scripts/ros-env.sh
elif ! command -v colcon >/dev/null; then
  scripts/install-system.sh python3-colcon-common-extensions
fi

[[ -x $SAFECOUNT_WORKSPACE/install/lib/safecount/safecount_node ]] ||
  echo "Building the ROS 2 package. The first build takes some minutes."
# The wheels have no local_setup files, which colcon would warn about for each of them.
colcon --log-base /dev/null --log-level error build --base-paths "$root" --merge-install \
  --build-base "$SAFECOUNT_WORKSPACE/build" --install-base "$SAFECOUNT_WORKSPACE/install" \
  --cmake-args -Wno-dev "-DCARGO_TARGET_DIR=$root/target" "$@"
