# shellcheck shell=sh
# Source this to put ROS 2 and the built package on the paths:  . scripts/ros-env.sh
# It uses the ROS 2 that is sourced already, or else the wheels in .ros/. `make ros` builds both.

# sh does not tell a sourced file its name, so there the current folder must be the repository.
# shellcheck disable=SC3028
safecount_root=$(dirname -- "${BASH_SOURCE:-$0}")/..
[ -f "$safecount_root/scripts/ros-env.sh" ] || safecount_root=.
safecount_root=$(CDPATH='' cd -- "$safecount_root" >/dev/null && pwd -P)

# safecount_prepend VARIABLE FOLDER puts the folder first, unless it is there already.
safecount_prepend() {
  safecount_paths=$(eval "printf %s \"\${$1:-}\"")
  case ":$safecount_paths:" in
    *":$2:"*) ;;
    *) export "$1=$2${safecount_paths:+:$safecount_paths}" ;;
  esac
}

safecount_add_prefix() {
  safecount_prepend AMENT_PREFIX_PATH "$1"
  safecount_prepend CMAKE_PREFIX_PATH "$1"
  safecount_prepend LD_LIBRARY_PATH "$1/lib"
  safecount_prepend PATH "$1/bin"
  safecount_python=$(python3 -c 'import sys; print("python%d.%d" % sys.version_info[:2])')
  for safecount_site in "lib/$safecount_python/site-packages" "local/lib/$safecount_python/dist-packages"; do
    if [ -d "$1/$safecount_site" ]; then safecount_prepend PYTHONPATH "$1/$safecount_site"; fi
  done
}

case "${AMENT_PREFIX_PATH:-}" in
  "" | *"$safecount_root/.ros/wheels/venv"*)
    export SAFECOUNT_WORKSPACE="$safecount_root/.ros/wheels"
    export ROS_DISTRO=jazzy ROS_VERSION=2 ROS_PYTHON_VERSION=3
    export ROS_AUTOMATIC_DISCOVERY_RANGE="${ROS_AUTOMATIC_DISCOVERY_RANGE:-LOCALHOST}"
    # Otherwise the wheels make Python start itself again, with other paths.
    export _ROS_WHEELS_BOOTSTRAP_COMPLETE=1
    safecount_add_prefix "$SAFECOUNT_WORKSPACE/venv"
    ;;
  *) export SAFECOUNT_WORKSPACE="$safecount_root/.ros/${ROS_DISTRO:-sourced}" ;;
esac

if [ -d "$SAFECOUNT_WORKSPACE/install" ]; then
  safecount_add_prefix "$SAFECOUNT_WORKSPACE/install"
elif [ -z "${SAFECOUNT_BUILDING:-}" ]; then
  echo "safecount is not built yet: run 'make ros', then source this file again" >&2
fi

unset -f safecount_prepend safecount_add_prefix
unset safecount_root safecount_paths safecount_python safecount_site
