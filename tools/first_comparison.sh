#!/usr/bin/env bash
# usage: first_comparison.sh KERNSCOPE
# The jobs that ./dev run shows, on the best device present. The daemon must be running.
set -euo pipefail
kernscope=$1 status=0

# show TITLE PARAMETER...
show() {
    printf '\n== %s\n' "$1"
    shift
    echo "\$ $kernscope submit gemm $*"
    "$kernscope" submit gemm "$@" || status=$?
}

if ! found=$("$kernscope" doctor); then
    echo "$found" >&2
    exit 1
fi
gpu=$(awk '/^gpu:[0-9]+ +yes / { print $1; exit }' <<<"$found")
if [[ -z $gpu ]]; then
    show "No GPU is ready ($kernscope doctor says why), so: FP32 against INT8 on the CPU" \
        m=256 n=256 k=256 --compare precision=fp32,int8 --min-rounds 10
    exit "$status"
fi

cube=(m=4096 n=4096 k=4096 --device "$gpu")
show "FP32 against FP16" "${cube[@]}" --compare precision=fp32,fp16
# A GPU without sparse tensor cores is an answer, not a failure.
no_sparsity=$(sed -n "/^$gpu cannot run gemm/,/^\$/s/^ *sparsity=2:4: //p" <<<"$found")
if [[ -n $no_sparsity ]]; then
    printf '\n== Dense against 2:4 sparse is left out: %s\n' "$no_sparsity"
else
    show "Dense against 2:4 sparse" "${cube[@]}" precision=fp16 --compare sparsity=dense,2:4
fi
exit "$status"
