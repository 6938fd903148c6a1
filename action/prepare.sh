#!/usr/bin/env bash
# Checks the inputs, finds the base, and gets the tool. None of the repository's code has run yet.
# shellcheck source=action/common.sh
. "$(dirname "$0")/common.sh"
action=$(cd "$(dirname "$0")/.." && pwd)

require_boolean() {
  [[ $2 == true || $2 == false ]] || fail "the input '$1' is '$2'; set it to true or false"
}

# The token is lent to this one command, so that the checkout need not keep it.
fetch() (
  if [[ ${GITHUB_TOKEN:-} && ${GITHUB_SERVER_URL:-} ]]; then
    header="http.$GITHUB_SERVER_URL/.extraheader"
    login=$(printf 'x-access-token:%s' "$GITHUB_TOKEN" | base64 | tr -d '\n')
    # The empty value drops a header that the checkout kept: GitHub refuses two.
    export GIT_CONFIG_COUNT=2 GIT_CONFIG_KEY_0=$header GIT_CONFIG_VALUE_0=""
    export GIT_CONFIG_KEY_1=$header GIT_CONFIG_VALUE_1="Authorization: basic $login"
  fi
  GIT_TERMINAL_PROMPT=0 git fetch --quiet --no-tags --no-recurse-submodules origin "$@"
)

find_base() {
  local head parents depth base=$KL_BASE
  head=$(git rev-parse HEAD)
  # A shallow clone hides a commit's parents from everything but its raw text.
  mapfile -t parents < <(git cat-file commit HEAD | sed -n '/^$/q; s/^parent //p')
  # The event's base may be older than the one that GitHub merged the pull request into.
  [[ $KL_HEAD && ${parents[1]:-} == "$KL_HEAD" ]] && base=${parents[0]}
  for depth in --depth=2 --depth=100 --unshallow; do
    git merge-base "$base" HEAD >/dev/null 2>&1 && break
    [[ $(git rev-parse --is-shallow-repository) == true ]] || depth=--quiet
    fetch "$depth" "$head" "$base" ||
      fail "could not fetch the base, $base; the job needs the permission 'contents: read'"
  done
  output base "$base"
}

# Names this version of the action by its content, since a branch or a tag may move.
version() (
  cd "$action"
  find Dockerfile constraints.txt pyproject.toml bot -type f -not -path '*/__pycache__/*' -print0 |
    LC_ALL=C sort -z | xargs -0 sha256sum | digest
)

get_image() {
  command -v docker >/dev/null ||
    fail "this runner has no docker; install it, or set 'container: false'"
  local image=${KL_IMAGE:-kernel-ledger:$(version)}
  if [[ ! $KL_IMAGE ]] && ! docker image inspect "$image" >/dev/null 2>&1; then
    echo "::group::Building $image, which this runner will reuse"
    docker build --tag "$image" "$action" || fail "could not build the image; see the log above"
    echo "::endgroup::"
  fi
  output image "$image"
}

# A runner that has kernel-ledger installed keeps it, with whatever its kernels import.
get_command() {
  local command venv
  if ! command=$(command -v kernel-ledger); then
    venv=$store/venv-$(version)
    command=$venv/bin/kernel-ledger
    mkdir -p "$store"
    exec 9>"$venv.lock"
    flock 9
    if [[ ! -e $venv/complete ]]; then
      { python3 -I -m venv --clear "$venv" &&
        "$venv/bin/pip" install --quiet --constraint "$action/constraints.txt" "$action"; } ||
        fail "could not install kernel-ledger; it needs Python 3.11 or later, with venv"
      touch "$venv/complete"
    fi
  fi
  output command "$command"
}

require_boolean container "$KL_CONTAINER"
require_boolean allow-software "$KL_ALLOW_SOFTWARE"
require_boolean report-only "$KL_REPORT_ONLY"
[[ $KL_CONTAINER == true || ! $KL_IMAGE ]] || fail "'image' needs 'container: true'; drop one of them"
git rev-parse --verify --quiet HEAD >/dev/null ||
  fail "there is no git checkout here; run actions/checkout first"

case $KL_MODE in
check | measure)
  case $GITHUB_EVENT_NAME in
  pull_request | merge_group) find_base ;;
  pull_request_target | pull_request_review | workflow_run | issue_comment)
    fail "nothing is measured on $GITHUB_EVENT_NAME; use pull_request, or 'mode: publish'"
    ;;
  esac
  ;;
publish | reseed) ;;
*) fail "the input 'mode' is '$KL_MODE'; choose from check, measure, publish, reseed" ;;
esac

output folder "$(mktemp -d "${RUNNER_TEMP:-/tmp}/kernel-ledger-XXXXXXXXXX")"
if [[ $KL_CONTAINER == true ]]; then get_image; else get_command; fi
