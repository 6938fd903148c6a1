# Written by scripts/sync-workflows, from bot/kernel_ledger/github/workflows.
# Wakes kernel-ledger-publish.yml when a review or a new base branch may change the verdict.
# It can't publish by itself, since on a fork's pull request its token is read-only.
name: kernel-ledger review

on:
  pull_request_review:
    types: [submitted, dismissed]
  pull_request:
    types: [edited]

permissions: {}

concurrency:
  group: kernel-ledger-review-${{ github.run_id }} # no review may be dropped for a later one

jobs:
  relay:
    name: Relay
    if: >-
      github.event.changes.base
      || (github.event.review && github.event.review.state != 'commented')
    runs-on: ubuntu-latest
    timeout-minutes: 5
    steps:
      - run: echo "The verdict follows from the workflow 'kernel-ledger publish'."
