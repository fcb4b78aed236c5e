#!/bin/bash
# VNN-COMP's step before each instance: prepare_instance.sh v1 CATEGORY ONNX VNNLIB
# It fails if the instance cannot be read, which makes the competition skip it.
set -euo pipefail
[[ $# == 4 && $1 == v1 ]] || { echo "usage: prepare_instance.sh v1 CATEGORY ONNX VNNLIB" >&2 && exit 1; }

"${SAFECOUNT_BIN:-$(dirname "$0")/../target/release/safecount}" inspect -- "$3" "$4" >/dev/null
