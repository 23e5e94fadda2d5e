#!/usr/bin/env bash
# Measures every GPU of every node, then names the nodes that stand out:
#   sbatch --nodes=16 --gpus-per-node=8 fleet.sbatch [launchbench options]
# Submit it from a shared folder, with launchbench and launchbench-report on PATH.
#SBATCH --job-name=launchbench
#SBATCH --ntasks-per-node=1
#SBATCH --exclusive
#SBATCH --no-kill

results=fleet-$SLURM_JOB_ID
# A node that fails must not keep the others from being compared. Slurm would end them all when one
# goes down (--no-kill, here and above), exits with an error, or just ends long before the rest.
srun --no-kill --kill-on-bad-exit=0 --wait=0 \
  launchbench --device all --out "$results/%h-%r-gpu%d" "$@"
launchbench-report fleet "$results"
