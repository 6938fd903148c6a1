# Publishes the verdict again from the stored results, with no GPU: after each run, which is how a
# fork gets its status, and after each review. A pull request can't edit this file or hold it up.
name: kernel-ledger publish

# The pull request is read as git objects and its results as data. None of it is checked out or run.
on: # zizmor: ignore[dangerous-triggers]
  workflow_run:
    workflows: [kernel-ledger, kernel-ledger review]
    types: [completed]
  issue_comment: # for `self_approval`
  pull_request_target: # for a change of base
    types: [edited]
  schedule: # a fork can hold up the review relay, so approvals are also read by the clock
    - cron: "7,37 * * * *"
  workflow_dispatch:

permissions: {}

jobs:
  publish:
    name: Publish
    # A check that waits for approval has no results yet. A relay that waits has said all it has to.
    if: >-
      github.event_name == 'schedule'
      || github.event_name == 'workflow_dispatch'
      || github.event.changes.base
      || (startsWith(github.event.workflow_run.event, 'pull_request')
      && github.event.workflow_run.conclusion != 'skipped'
      && (github.event.workflow_run.conclusion != 'action_required'
      || github.event.workflow_run.name == 'kernel-ledger review'))
      || (github.event.issue.pull_request
      && (startsWith(github.event.comment.body, '/kernel-ledger approve')
      || startsWith(github.event.changes.body.from, '/kernel-ledger approve')))
    runs-on: ubuntu-latest
    timeout-minutes: 15
    concurrency: # in turn, so that an approval can't overtake its dismissal
      group: >-
        kernel-ledger-publish-${{ github.event.workflow_run.head_sha
        || github.event.pull_request.head.sha || github.event.issue.number || 'all' }}
    permissions:
      actions: read # the stored results
      checks: write # the annotations
      contents: read
      pull-requests: write # the comment
      statuses: write # the gate
    steps:
      - uses: actions/checkout@de0fac2e4500dabe0009e67214ff5f5447ce83dd # v6.0.2
        with:
          persist-credentials: false
      - uses: OWNER/kernel-ledger@COMMIT # placeholder: where you keep the action, and its commit
        with:
          mode: publish
          container: false
