#!/bin/bash
# Works off a fleet's queue on the GPUs of one allocation, and exits. See docs/deploying.md.
#
#   KERNSCOPE_STORE=postgresql://kernscope@db.example.com/kernscope sbatch kernscope.sbatch [FLAG...]
#
# The password belongs in ~/.pgpass: Slurm keeps a job's environment, and shows its arguments.
#SBATCH --job-name=kernscope
#SBATCH --nodes=1
#SBATCH --ntasks=1
#SBATCH --gpus-per-node=1
#SBATCH --cpus-per-task=4
#SBATCH --mem=32G
#SBATCH --time=01:00:00
#SBATCH --signal=B:TERM@60
set -euo pipefail

refuse() {
    echo "kernscope.sbatch: $*" >&2
    exit 2
}

[[ -n ${SLURM_JOB_ID:-} ]] || refuse "submit this with sbatch"
[[ -n ${KERNSCOPE_STORE:-} ]] || grep -qs '^ *store *[=:]' "${KERNSCOPE_CONFIG:-}" ||
    refuse "set KERNSCOPE_STORE to the fleet's database, or KERNSCOPE_CONFIG to a file that names it"

# The daemon takes the first free data folder below this one. It outlasts the allocation, so that
# the next one here finds the fetched models, and stores what an outage left in the spool.
state=${KERNSCOPE_LOCAL_DIR:-/var/tmp}/kernscope-$UID
(umask 077 && mkdir -p "$state")
[[ -O $state && ! -L $state ]] ||
    refuse "$state is not this user's own folder; set KERNSCOPE_LOCAL_DIR to another local one"
export XDG_STATE_HOME=$state

# These would be the login shell's, and are not about this node.
unset KERNSCOPE_DATA KERNSCOPE_DEVICES
export KERNSCOPE_NODE_NAME=${SLURMD_NODENAME:-$HOSTNAME}
export KERNSCOPE_NODE_LABELS=${KERNSCOPE_NODE_LABELS:+$KERNSCOPE_NODE_LABELS,}slurm_job=$SLURM_JOB_ID
KERNSCOPE_NODE_LABELS+=${SLURM_JOB_PARTITION:+,partition=$SLURM_JOB_PARTITION}
export KERNSCOPE_SCRATCH=${SLURM_TMPDIR:-${TMPDIR:-/tmp}}

# With exec, Slurm's signals reach the daemon itself. The node's other users can reach its port.
exec "${KERNSCOPE_PROGRAM:-kernscope}" serve --until-idle --listen 127.0.0.1:0 --require-tokens "$@"
