#!/bin/bash
# Runs the arithmetic's and the engine's tests, and Table 1, built for 64-bit Arm and under QEMU.
set -euo pipefail
cd "$(dirname "$0")/.."
: "${SAFECOUNT_DATA:?must name the folder of public networks}"
target=aarch64-unknown-linux-gnu

[[ -d $(rustc --print target-libdir --target $target) ]] || rustup target add $target
scripts/install-system.sh gcc-aarch64-linux-gnu libc6-dev-arm64-cross qemu-user

export CARGO_TARGET_AARCH64_UNKNOWN_LINUX_GNU_LINKER=aarch64-linux-gnu-gcc
# The core of a Jetson Orin, less a few extensions that nothing here uses.
export CARGO_TARGET_AARCH64_UNKNOWN_LINUX_GNU_RUNNER="qemu-aarch64 -cpu cortex-a76 -L /usr/aarch64-linux-gnu"
# The kernels' emulator compiles for the host, so it cannot be loaded here.
export SAFECOUNT_GPU=none

arm_test() {
  cargo test --locked --release --target $target --target-dir target "$@"
}

arm_test --test conformance -- --ignored --exact table_1
arm_test --package safecount-core --package safecount-engine --lib --no-fail-fast -- \
  --skip backends::emulated:: --skip the_frontier_does_not_depend_on_scheduling "$@"
