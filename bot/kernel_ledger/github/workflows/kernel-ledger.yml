# Measures the kernels that a change touches, and sets the `kernel-ledger` status.
# It has no `paths` filter: a required status that never arrives blocks the merge.
name: kernel-ledger

on:
  pull_request:
  merge_group:

permissions: {}

concurrency:
  group: kernel-ledger-${{ github.ref }}
  cancel-in-progress: true

jobs:
  measure:
    name: Measure
    strategy:
      fail-fast: false
      matrix:
        gpu: [gpu] # a runner label for each kind of GPU
        shard: [1/1] # or [1/2, 2/2], to share the kernels between two runners of each kind
    runs-on: [self-hosted, "${{ matrix.gpu }}"]
    timeout-minutes: 60
    permissions:
      contents: read
    steps:
      - uses: actions/checkout@de0fac2e4500dabe0009e67214ff5f5447ce83dd # v6.0.2
        with:
          fetch-depth: 2
          persist-credentials: false
      - id: measure
        uses: OWNER/kernel-ledger@COMMIT # placeholder: where you keep the action, and its commit
        with:
          mode: measure
          shard: ${{ matrix.shard }}
      - uses: actions/upload-artifact@bbbca2ddaa5d8feaa63e36b76fdaad77386f024f # v7.0.0
        with:
          name: kernel-ledger-results-${{ strategy.job-index }}
          path: ${{ steps.measure.outputs.results }}
          overwrite: true
      - if: steps.measure.outputs.verdict != 'pass'
        uses: actions/upload-artifact@bbbca2ddaa5d8feaa63e36b76fdaad77386f024f # v7.0.0
        with:
          name: kernel-ledger-report-${{ strategy.job-index }}
          path: ${{ steps.measure.outputs.report }}
          if-no-files-found: ignore
          overwrite: true
          retention-days: 14

  publish:
    name: Publish
    needs: measure
    if: ${{ !cancelled() }} # a job that was lost must still end in a status
    runs-on: ubuntu-latest
    timeout-minutes: 15
    permissions:
      checks: write # the annotations
      contents: read
      pull-requests: write # the comment
      statuses: write # the gate
    steps:
      - uses: actions/checkout@de0fac2e4500dabe0009e67214ff5f5447ce83dd # v6.0.2
        with:
          fetch-depth: 2
          persist-credentials: false
      - uses: actions/download-artifact@3e5f45b2cfb9172054b4087a40e8e0b5a5461e7c # v8.0.1
        with:
          pattern: kernel-ledger-results-*
          path: ${{ runner.temp }}/results
      - uses: OWNER/kernel-ledger@COMMIT # placeholder: where you keep the action, and its commit
        with:
          mode: publish
          container: false
          results: ${{ runner.temp }}/results
