#!/bin/sh
# Runs a command with loopback as its only network, and with its own shared memory, so that ROS
# can neither hear nor disturb a robot.
set -eu
[ -z "${SAFECOUNT_ISOLATED:-}" ] || exec "$@"

export SAFECOUNT_ISOLATED=1
# shellcheck disable=SC2016
enter='PATH=$PATH:/usr/sbin:/sbin ip link set lo up && mount -t tmpfs tmpfs /dev/shm && exec "$@"'

# Root needs no user namespace.
for user in "" --map-root-user; do
  if refusal=$(unshare ${user:+"$user"} --net --mount --ipc sh -c "$enter" sh true 2>&1); then
    exec unshare ${user:+"$user"} --net --mount --ipc sh -c "$enter" sh "$@"
  fi
done
cat >&2 <<END
Cannot make a private network for ROS: $refusal
It takes root, or a system that allows unprivileged user namespaces. See docs/setup.md.
END
exit 1
