name: kernel-ledger
description: Measure changed GPU kernels against their accuracy claims, and gate the pull request.
branding:
  icon: check-square
  color: green

inputs:
  mode:
    description: >-
      `measure` writes a result file. `publish` turns result files into the verdict. `check` does
      both in one job. `reseed` turns result files into the ledger's pull request.
    default: check
  container:
    description: Run in a container. Set `false` where there is no Docker, or no GPU is needed.
    default: "true"
  image:
    description: Your own image, with kernel-ledger in it. By default one is built, and then reused.
    default: ""
  device:
    description: Measure on the device whose name holds this text.
    default: ""
  shard:
    description: Measure one part of the kernels, as `2/4`.
    default: 1/1
  timeout:
    description: The time limit for each kernel, in seconds.
    default: ""
  results:
    description: >-
      For `publish` and `reseed`, a folder of result files. Without it, `publish` takes the results
      that the pull request's last run stored, and on a schedule it reads the approvals again.
    default: ""
  allow-software:
    description: Accept figures from a software adapter, such as lavapipe.
    default: "false"
  report-only:
    description: Comment, but set no status and never fail the job over a verdict.
    default: "false"
  token:
    description: For publishing, and for fetching commits. Measuring never gets it.
    default: ${{ github.token }}

outputs:
  verdict:
    description: >-
      `pass`, `needs_approval`, `error` or `refused`. After `measure` it is this job's own, and
      knows nothing of approvals or other jobs.
    value: ${{ steps.publish.outputs.verdict || steps.measure.outputs.verdict }}
  results:
    description: The result file.
    value: ${{ steps.measure.outputs.results }}
  report:
    description: A folder with `report.html`, `junit.xml` and each failure's tensors.
    value: ${{ steps.measure.outputs.report }}

# Inputs reach the scripts through `env`, so that none is ever read as shell.
runs:
  using: composite
  steps:
    - id: prepare
      name: Prepare
      shell: bash
      run: bash "$GITHUB_ACTION_PATH/action/prepare.sh"
      env:
        GITHUB_TOKEN: ${{ inputs.token }}
        KL_MODE: ${{ inputs.mode }}
        KL_CONTAINER: ${{ inputs.container }}
        KL_IMAGE: ${{ inputs.image }}
        KL_ALLOW_SOFTWARE: ${{ inputs.allow-software }}
        KL_REPORT_ONLY: ${{ inputs.report-only }}
        KL_BASE: ${{ github.event.pull_request.base.sha || github.event.merge_group.base_sha }}
        KL_HEAD: ${{ github.event.pull_request.head.sha }}

    - id: measure
      name: Measure
      if: inputs.mode == 'check' || inputs.mode == 'measure'
      shell: bash
      run: bash "$GITHUB_ACTION_PATH/action/measure.sh"
      env:
        KL_MODE: ${{ inputs.mode }}
        KL_DEVICE: ${{ inputs.device }}
        KL_SHARD: ${{ inputs.shard }}
        KL_TIMEOUT: ${{ inputs.timeout }}
        KL_ALLOW_SOFTWARE: ${{ inputs.allow-software }}
        KL_REPORT_ONLY: ${{ inputs.report-only }}
        KL_BASE: ${{ steps.prepare.outputs.base }}
        KL_COMMAND: ${{ steps.prepare.outputs.command }}
        KL_FOLDER: ${{ steps.prepare.outputs.folder }}
        KL_IMAGE: ${{ steps.prepare.outputs.image }}

    - id: publish
      name: Publish
      if: inputs.mode != 'measure'
      shell: bash
      run: bash "$GITHUB_ACTION_PATH/action/publish.sh"
      env:
        GITHUB_TOKEN: ${{ inputs.token }}
        KL_MODE: ${{ inputs.mode }}
        KL_RESULTS: ${{ inputs.results }}
        KL_ALLOW_SOFTWARE: ${{ inputs.allow-software }}
        KL_REPORT_ONLY: ${{ inputs.report-only }}
        KL_COMMAND: ${{ steps.prepare.outputs.command }}
        KL_FOLDER: ${{ steps.prepare.outputs.folder }}
        KL_IMAGE: ${{ steps.prepare.outputs.image }}

    # Cancelling a job kills Docker's client, and would leave the container holding the GPU.
    - name: Remove the container
      if: always() && steps.prepare.outputs.image != ''
      shell: bash
      run: docker rm --force "$(basename "$KL_FOLDER")" >/dev/null 2>&1 || true
      env:
        KL_FOLDER: ${{ steps.prepare.outputs.folder }}
