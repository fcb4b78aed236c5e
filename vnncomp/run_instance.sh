#!/bin/bash
# VNN-COMP's run: run_instance.sh v1 CATEGORY ONNX VNNLIB RESULTS_FILE TIMEOUT
set -euo pipefail
[[ $# == 6 && $1 == v1 ]] ||
  { echo "usage: run_instance.sh v1 CATEGORY ONNX VNNLIB RESULTS_FILE TIMEOUT" >&2 && exit 1; }

half_of_memory=$(awk '/^MemTotal:/ { print int($2 / 2048) }' /proc/meminfo)M
status=0
"${SAFECOUNT_BIN:-$(dirname "$0")/../target/release/safecount}" verify --result-file "$5" --time-limit "$6" \
  --arithmetic real --memory-limit "$half_of_memory" --counterexamples 1 -- "$3" "$4" || status=$?
# Unsafe and unknown are answers too.
((status <= 1 || status == 3))
