#!/usr/bin/env bash
# Runs the pull request's code: with no token, and in a container with no network.
# shellcheck source=action/common.sh
. "$(dirname "$0")/common.sh"

out=$KL_FOLDER/out
# Each pull request has a compile cache of its own, since its code could plant binaries there.
cache=$store/compiled/$(echo "${GITHUB_REPOSITORY:-} ${GITHUB_REF:-}" | digest)
# Several runners on one host each name their own cards in their `.env` file.
cards=${NVIDIA_VISIBLE_DEVICES:-all}

lock_file() {
  local file=${KERNEL_LEDGER_LOCKS:-/tmp}/kernel-ledger-gpu-$1.lock
  [[ -e $file ]] || (umask 0 && : >>"$file")
  echo "$file"
}

hold() {
  local lock
  exec {lock}<"$(lock_file "$1")"
  flock --nonblock "$2" "$lock" && return
  echo "Waiting for another job to finish with the GPU."
  flock "$2" "$lock"
}

# The locks last until this script ends. A job that takes every card waits for all the others.
hold_gpu() {
  local card
  if [[ $cards == all ]]; then
    hold all --exclusive
  else
    hold all --shared
    for card in $(tr , '\n' <<<"$cards" | sort -u); do hold "${card//\//-}" --exclusive; done
  fi
}

in_container() {
  local options group
  container_options
  options+=(
    --network none --shm-size 8g --volume "$PWD:$PWD:ro" --volume "$out:$out"
    --volume "$cache:/cache" --env KERNEL_LEDGER_CACHE=/cache
  )
  if [[ -f .git/config ]]; then
    # actions/checkout leaves its token there, unless it is told not to.
    grep -vi extraheader .git/config >"$KL_FOLDER/git-config"
    options+=(--volume "$KL_FOLDER/git-config:$PWD/.git/config:ro")
  fi
  if command -v nvidia-smi >/dev/null; then
    if [[ $cards == all ]]; then options+=(--gpus all); else options+=(--gpus "\"device=$cards\""); fi
    options+=(--env "NVIDIA_DRIVER_CAPABILITIES=compute,utility,graphics")
  fi
  if [[ -d /dev/dri ]]; then
    options+=(--device /dev/dri)
    for group in $(find /dev/dri -type c -printf '%G\n' | sort -u); do
      options+=(--group-add "$group")
    done
  fi
  docker run "${options[@]}" "$KL_IMAGE" "$@"
}

on_host() (
  unset "${!GITHUB_@}" "${!ACTIONS_@}" "${!INPUT_@}" GH_TOKEN
  KERNEL_LEDGER_CACHE=$cache "$KL_COMMAND" "$@"
)

arguments=(
  check --json "$out/results.json" --shard "$KL_SHARD" --html "$out/report/report.html"
  --junit "$out/report/junit.xml" --artifacts "$out/report/tensors"
)
[[ $KL_DEVICE ]] && arguments+=(--device "$KL_DEVICE")
[[ $KL_TIMEOUT ]] && arguments+=(--timeout "$KL_TIMEOUT")
if [[ $KL_BASE ]]; then
  arguments+=(--base "$KL_BASE")
elif [[ $KL_ALLOW_SOFTWARE == false ]]; then
  arguments+=(--exhaustive)
fi

mkdir -p "$out/report" "$cache"
touch "$cache"
find "$store/compiled" -mindepth 1 -maxdepth 1 -mtime +14 -exec rm -rf {} + || true
hold_gpu

# The runner obeys commands in the log, and a compiler prints whatever a kernel tells it to.
resume=$(head -c 32 /dev/urandom | digest)
echo "::stop-commands::$resume"
code=0
if [[ $KL_IMAGE ]]; then launch=in_container; else launch=on_host; fi
"$launch" "${arguments[@]}" 2>&1 || code=$?
printf '\n::%s::\n' "$resume"

# Whatever uploads this folder would follow a link to any file of the host.
chmod -R u+rwX "$out"
find "$out" -not -type f -not -type d -delete

verdicts=(pass refused error needs_approval)
output results "$out/results.json"
output report "$out/report"
if [[ -f $out/results.json ]]; then
  # The verdict is the status's to give. A red job would stay red after an approval.
  output verdict "${verdicts[code]:-error}"
else
  output verdict error
  if [[ $KL_MODE == measure && $KL_REPORT_ONLY == false ]]; then
    fail "measuring ended with code $code and wrote no results; see the log above"
  fi
fi
