#!/usr/bin/env bash
# Runs `publish` or `reseed`. They hold the token, and run none of the repository's code.
# shellcheck source=action/common.sh
. "$(dirname "$0")/common.sh"

if [[ $KL_MODE == reseed ]]; then arguments=(reseed); else arguments=(publish); fi
[[ $KL_ALLOW_SOFTWARE == true ]] && arguments+=(--allow-software)
[[ $KL_REPORT_ONLY == true && $KL_MODE != reseed ]] && arguments+=(--report-only)

# With no files the command still runs, so that a lost runner ends in a status that says so.
files=()
if [[ $KL_MODE == check ]]; then
  folder=$KL_FOLDER/out
  [[ -f $folder/results.json ]] && files=("$folder/results.json")
elif [[ -d $KL_RESULTS ]]; then
  folder=$(realpath "$KL_RESULTS")
  mapfile -d '' -t files < <(find "$folder" -type f -name '*.json' -print0 | sort -z)
fi

# On these events, no files means "read the approvals again", which would hide a lost measurement.
if [[ $KL_MODE != reseed && $GITHUB_EVENT_NAME =~ ^(schedule|workflow_dispatch)$ ]]; then
  [[ ${files[*]} || ($KL_MODE == publish && ! $KL_RESULTS) ]] ||
    fail "no results arrived; see whether the job that measures ran, and run it again"
fi
arguments+=("${files[@]}")

[[ $KL_IMAGE ]] || exec "$KL_COMMAND" "${arguments[@]}"

container_options
options+=(--network host --volume "$PWD:$PWD" --volume "$GITHUB_EVENT_PATH:$GITHUB_EVENT_PATH:ro")
[[ ${folder:-$PWD} == "$PWD" ]] || options+=(--volume "$folder:$folder:ro")
for name in GITHUB_OUTPUT GITHUB_STEP_SUMMARY; do
  options+=(--env "$name" --volume "${!name}:${!name}")
done
for name in GITHUB_{TOKEN,API_URL,SERVER_URL,REPOSITORY,RUN_ID,EVENT_NAME,EVENT_PATH} \
  {https,no}_proxy {HTTPS,NO}_PROXY; do
  options+=(--env "$name")
done
exec docker run "${options[@]}" "$KL_IMAGE" "${arguments[@]}"
