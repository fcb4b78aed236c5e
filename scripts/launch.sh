#!/bin/sh
# Runs one of the package's launch files:  launch.sh FILE [name:=value ...]
# Source ros-env.sh first.
set -eu
if command -v ros2 >/dev/null; then
  exec ros2 launch safecount "$@"
fi
# --disable-all turns off its web server and its monitors.
exec play_launch launch safecount "$@" --disable-all --log-dir "$SAFECOUNT_WORKSPACE/launch-log"
