# Measures everything, and keeps one pull request with the ledger's changes up to date.
name: kernel-ledger reseed

on:
  push:
    branches: [main, master]
  schedule:
    - cron: "17 3 * * 1" # drivers change when no kernel does
  workflow_dispatch:

permissions: {}

concurrency:
  group: kernel-ledger-reseed

jobs:
  measure:
    name: Measure
    strategy:
      fail-fast: false
      matrix: # as in kernel-ledger.yml
        gpu: [gpu]
        shard: [1/1]
    runs-on: [self-hosted, "${{ matrix.gpu }}"]
    timeout-minutes: 180
    permissions:
      contents: read
    steps:
      - uses: actions/checkout@de0fac2e4500dabe0009e67214ff5f5447ce83dd # v6.0.2
        with:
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

  reseed:
    name: Reseed
    needs: measure
    if: ${{ !cancelled() }}
    runs-on: ubuntu-latest
    timeout-minutes: 15
    permissions:
      checks: write # the annotations on the ledger's pull request
      contents: write # its branch
      issues: write # the tracking issue
      pull-requests: write # the pull request itself
      statuses: write # its gate
    steps:
      - uses: actions/checkout@de0fac2e4500dabe0009e67214ff5f5447ce83dd # v6.0.2
        with:
          persist-credentials: false
      - uses: actions/download-artifact@3e5f45b2cfb9172054b4087a40e8e0b5a5461e7c # v8.0.1
        with:
          pattern: kernel-ledger-results-*
          path: ${{ runner.temp }}/results
      - uses: OWNER/kernel-ledger@COMMIT # placeholder: where you keep the action, and its commit
        with:
          mode: reseed
          container: false
          results: ${{ runner.temp }}/results
