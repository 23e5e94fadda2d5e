#!/usr/bin/env bash
# Shares a batch of candidates over the tasks of an array, each with one GPU:
#   sbatch --array=1-8 --gpus=1 judge.sbatch REFERENCE.py FOLDER --out results/judged
#   launchbench-report plot results/judged --out report
# Submit it from a shared folder. Submit it again to finish what a task did not reach.
#SBATCH --job-name=launchbench-judge

exec launchbench-judge --part "$SLURM_ARRAY_TASK_ID/$SLURM_ARRAY_TASK_COUNT" "$@"
