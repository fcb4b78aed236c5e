#!/bin/bash
# Fuzzes each named target, or all of them, on one core. Usage: fuzz.sh SECONDS [TARGET...]
set -euo pipefail
cd "$(dirname "$0")/.."

seconds=${1:?usage: fuzz.sh SECONDS [TARGET...]}
shift
PATH=$PATH:$PWD/target/cargo-fuzz/bin
command -v c++ >/dev/null || scripts/install-system.sh g++
command -v cargo-fuzz >/dev/null || cargo install --locked --debug --root target/cargo-fuzz cargo-fuzz

targets=("$@")
((${#targets[@]})) || mapfile -t targets < <(cargo fuzz list)

# The parsers are safe Rust, so a sanitizer would find nothing, and stable Rust will do.
cp Cargo.lock fuzz/
cargo fuzz build --dev --sanitizer none --target-dir target/fuzz
binaries=target/fuzz/$(rustc --print host-tuple)/debug

failed=()
for target in "${targets[@]}"; do
  corpus=fuzz/corpus/$target artifacts=fuzz/artifacts/$target
  mkdir -p "$corpus" "$artifacts"
  echo "Fuzzing $target for $seconds s; the log is $artifacts/log"
  (
    ulimit -v $((2 * 1024 * 1024))
    SAFECOUNT_SEEDS=$corpus "$binaries/$target" "$corpus" -artifact_prefix="$artifacts/" \
      -max_total_time="$seconds" -timeout=5 -max_len=262144 -len_control=0
  ) >"$artifacts/log" 2>&1 || failed+=("$target")
  grep -a -A1 -E 'DONE|panicked at|ERROR|Test unit written' "$artifacts/log" || true
done

if ((${#failed[@]})); then
  echo "Findings in: ${failed[*]}. To repeat one: $binaries/TARGET FILE" >&2
  exit 1
fi
