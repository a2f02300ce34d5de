# Copy this to .github/workflows/, and kernscope-gate.sh and your job to ci/. Then make the check
# "gate" a required one. docs/ci.md has the rest.
name: performance

on: pull_request

permissions:
  contents: read
  pull-requests: write

# An older commit must not overwrite a newer one's comment.
concurrency:
  group: performance-${{ github.event.pull_request.number }}
  cancel-in-progress: true

jobs:
  gate:
    # It needs kernscope, jq and curl, and a way to the daemon. It needs no GPU.
    runs-on: self-hosted
    timeout-minutes: 120
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      # A branch's name reaches the script as a variable. Written into `run`, it would be code.
      - name: Compare with the baseline
        env:
          KERNSCOPE_SERVER: ${{ vars.KERNSCOPE_SERVER }}
          KERNSCOPE_TOKEN: ${{ secrets.KERNSCOPE_TOKEN }}
          GITHUB_TOKEN: ${{ github.token }}
          GATE_BASELINE: release
          GATE_PERCENT: "5"
          GATE_COMMIT: ${{ github.event.pull_request.head.sha }}
          GATE_BRANCH: ${{ github.head_ref }}
          GATE_PULL_REQUEST: ${{ github.event.pull_request.number }}
        run: ci/kernscope-gate.sh ci/benchmark.json "revision=$GATE_COMMIT"
