#!/bin/bash
# Puts what scripts/gpu-check needs in .cuda/kit/: the library's tests as one binary, and their data.
set -euo pipefail
cd "$(dirname "$0")/.."
data=${SAFECOUNT_DATA:?must name the folder of public networks}
kit=.cuda/kit

binary=$(cargo test --locked --package safecount-engine --lib --no-run --profile "${PROFILE:-release}" --target-dir target \
  --message-format json-render-diagnostics | sed -n 's/.*"executable":"\([^"]*\)".*/\1/p')
rm -rf $kit
mkdir -p $kit/data/policies
strip -o $kit/tests "$binary"
cp -RL "$data/table1" "$data/acasxu" "$data/scenes" $kit/data/
cp -L "$data"/policies/{robotis_dqn_2026.h5,drlnav_ddpg_actor.pt} $kit/data/policies/
chmod -R u+w $kit
echo "$kit holds $(du -sh $kit | cut -f1). Copy it and scripts/gpu-check to the machine with the GPU."
