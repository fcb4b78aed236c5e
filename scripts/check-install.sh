#!/bin/bash
# Installs the last commit in each way that the manual offers, outside the checkout, and tries it.
#
#   check-install.sh [crate] [git] [unlocked] [wheel] [pip] [colcon] [interfaces] [aarch64]      default: all
#
# CHECK_FOLDER names a folder to work in and keep. Cargo's own variables apply, so a quick trial can
# set CARGO_PROFILE_RELEASE_OPT_LEVEL=0 and one CARGO_TARGET_DIR for all steps.
set -euo pipefail
root=$(cd "$(dirname "$0")/.." && pwd -P)
all=(crate git unlocked wheel pip colcon interfaces aarch64)

fail() {
  echo "check-install: $*" >&2
  exit 1
}

# Not a shallow one, from which pip's partial clone would fetch without end.
clone() {
  git clone --quiet "file://$root" "$1"
}

# The exact rate of an example, with its counterexample.
try_command() {
  local examples=$work/source/examples
  "$1" --version
  "$1" count "$examples/careful.policy.yaml" "$examples/navigation.properties.yaml" \
    --time-limit 600 | tee count.txt
  grep -q '^obstacle_ahead  *unsafe  *0.000295701 ' count.txt || fail "$1 gives a wrong rate"
  grep -q '^obstacle_left  *safe ' count.txt || fail "$1 gives a wrong verdict"
}

# Leaves only what a registry would serve: the command in crate/, and beside it what that depends on.
unpack_crate() {
  local package name
  cargo package --workspace --exclude safecount-python --locked --no-verify \
    --manifest-path "$work/source/Cargo.toml" --target-dir packaging
  mkdir .cargo
  echo '[patch.crates-io]' >.cargo/config.toml
  for package in packaging/package/*.crate; do
    (($(wc -c <"$package") < 10000000)) || fail "$package is too large to publish"
    tar --extract --file "$package"
    name=$(basename "$package" .crate)
    if [[ ${name%-*} == safecount ]]; then
      mv "$name" crate
    else
      echo "${name%-*}.path = '$PWD/$name'" >>.cargo/config.toml
    fi
  done
}

step_crate() {
  unpack_crate
  # The lock file names a registry for those, and keeps all other versions.
  cargo metadata --format-version 1 --manifest-path crate/Cargo.toml >/dev/null
  cargo install --locked --config .cargo/config.toml --path crate --root installed
  try_command installed/bin/safecount
}

step_git() {
  cargo install --locked --git "file://$work/source" safecount --root installed
  try_command installed/bin/safecount
}

# Without --locked, cargo install takes the newest dependencies that Cargo.toml allows.
step_unlocked() {
  unpack_crate
  rm crate/Cargo.lock
  CARGO_RESOLVER_INCOMPATIBLE_RUST_VERSIONS=allow cargo check --manifest-path crate/Cargo.toml
}

# Installs this in a fresh environment, and runs the README's example and the command.
try_python() {
  "$root/scripts/make-venv.sh" venv
  venv/bin/pip install --quiet "$1"
  ln -s "$work/source/examples" examples
  awk '/^```/ { is_python = /python/; next } is_python' "$work/source/README.md" >example.py
  venv/bin/python -I example.py | tee example.txt
  grep -q '^unsafe 0.006' example.txt || fail "the README's example gives a wrong rate"
  try_command venv/bin/safecount
}

step_wheel() {
  python3 -m pip wheel --quiet --no-deps --wheel-dir dist "$work/source"
  try_python dist/safecount-*-abi3-*.whl
}

step_pip() {
  try_python "git+file://$work/source"
}

# The ROS 2 that is sourced, or else its wheels, but never a safecount that is built already.
source_ros() {
  [[ :${AMENT_PREFIX_PATH:-} != *:"$root"/* ]] || fail "use a shell without scripts/ros-env.sh"
  "$root/scripts/install-system.sh" cmake g++ iproute2 libclang-dev make python3-dev
  export SAFECOUNT_BUILDING=1
  # shellcheck source=scripts/ros-env.sh
  . "$work/tools/scripts/ros-env.sh"
  if [[ $SAFECOUNT_WORKSPACE == */wheels ]]; then
    env -u PYTHONPATH "$work/tools/scripts/install-wheels.sh" "$SAFECOUNT_WORKSPACE/venv"
    # shellcheck source=scripts/ros-env.sh
    . "$work/tools/scripts/ros-env.sh"
  fi
}

# Builds a clone in a workspace of its own, with these arguments for CMake, and sources it.
build_workspace() {
  clone src/safecount
  colcon --log-level error build --packages-select safecount --cmake-args -Wno-dev "$@"
  set +u
  # shellcheck disable=SC1091
  . install/local_setup.bash
  set -u
}

step_colcon() {
  source_ros
  build_workspace ${CARGO_TARGET_DIR:+"-DCARGO_TARGET_DIR=$CARGO_TARGET_DIR"}
  [[ $(command -v safecount) == "$PWD"/install/* ]] || fail "the command is not on the path"
  try_command safecount
  for file in safecount fleet robot; do
    HOME=$PWD ROS_LOG_DIR=$PWD/log "$root/scripts/isolated.sh" \
      bash -c "$(declare -f launch_and_send); launch_and_send $file.launch.xml" ||
      fail "the node of $file.launch.xml did not answer"
  done
}

launch_and_send() {
  local status=0 examples=src/safecount/examples
  # Job control gives the launcher a group of its own, in which it hears Ctrl-C as from a terminal.
  set -m
  src/safecount/scripts/launch.sh "$1" &
  safecount send --timeout 60 --policy $examples/careful.policy.yaml \
    --properties $examples/navigation.properties.yaml || status=$?
  kill -INT -- "-$!"
  wait
  return $status
}

step_interfaces() {
  local folder folders without_rust=""
  source_ros
  # A cargo in a system folder stays, but the build's cache shows whether one was looked for.
  IFS=: read -ra folders <<<"$PATH"
  for folder in "${folders[@]}"; do
    if [[ ! -x $folder/cargo || -x $folder/sh ]]; then without_rust+=${without_rust:+:}$folder; fi
  done
  export PATH=$without_rust
  HOME=$PWD build_workspace -DBUILD_NODE=OFF
  ! grep -q '^CARGO:' build/safecount/CMakeCache.txt || fail "the build looked for cargo"
  python3 -c 'from rclpy.serialization import deserialize_message, serialize_message
from safecount.msg import ViolationRate
from safecount.srv import LoadPolicy
sent = ViolationRate(policy_id="careful", estimate=0.25)
assert deserialize_message(serialize_message(sent), ViolationRate) == sent and LoadPolicy.Request()'
}

# Some dependencies compile C, even for a check.
step_aarch64() {
  local target=aarch64-unknown-linux-gnu
  [[ -d $(rustc --print target-libdir --target $target) ]] || rustup target add $target
  [[ $(uname -m) == aarch64 ]] ||
    "$root/scripts/install-system.sh" gcc-aarch64-linux-gnu libc6-dev-arm64-cross
  cargo check --locked --manifest-path "$work/source/Cargo.toml" --target $target
}

steps=("$@")
((${#steps[@]})) || steps=("${all[@]}")
for step in "${steps[@]}"; do
  [[ " ${all[*]} " == *" $step "* ]] || fail "no step is called $step; there are ${all[*]}"
done

work=${CHECK_FOLDER:-$(mktemp -d)}
[[ -n ${CHECK_FOLDER:-} ]] || trap 'rm -rf "$work"' EXIT
mkdir -p "$work/tools"
work=$(cd "$work" && pwd -P)
[[ $work/ != "$root"/* ]] || fail "CHECK_FOLDER must lie outside the checkout"
rm -rf "$work/source"
clone "$work/source"
cp -R "$work/source/scripts" "$work/tools/"

for step in "${steps[@]}"; do
  echo "== $step"
  rm -rf "$work/step-$step"
  mkdir "$work/step-$step"
  (
    cd "$work/step-$step"
    "step_$step"
  )
done
echo "Passed at $(git -C "$root" rev-parse --short HEAD): ${steps[*]}"
