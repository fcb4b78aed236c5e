#!/bin/bash
# VNN-COMP's installer: install_tool.sh v1
set -euo pipefail
[[ ${1:-} == v1 ]] || { echo "usage: install_tool.sh v1" >&2 && exit 1; }
cd "$(dirname "$0")/.."
PATH=$PATH:$HOME/.cargo/bin

if ! command -v cargo >/dev/null; then
  # Ubuntu 24.04 and Debian 13 package rustup.
  scripts/install-system.sh build-essential rustup
  rustup default stable
fi
cargo build --locked --release --target-dir target
