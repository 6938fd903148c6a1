# shellcheck shell=bash
# What the action's steps share.
set -euo pipefail

# Kept between jobs on a self-hosted runner.
# shellcheck disable=SC2034
store=${RUNNER_TOOL_CACHE:-$HOME/.cache}/kernel-ledger

output() { printf '%s=%s\n' "$1" "$2" >>"$GITHUB_OUTPUT"; }

fail() {
  echo "::error title=kernel-ledger::${1//[$'\r\n']/ }"
  exit 2
}

digest() { sha256sum | cut -c1-16; }

# The options that every container gets. It is named after the job's folder, for the clean-up.
# shellcheck disable=SC2034
container_options() {
  options=(
    --rm --init --name "$(basename "$KL_FOLDER")" --user "$(id -u):$(id -g)"
    --cap-drop ALL --security-opt no-new-privileges
    --env HOME=/tmp --workdir "$PWD" --entrypoint kernel-ledger
  )
}
