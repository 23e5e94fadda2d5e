"""`launchbench-judge`: checks and times files of candidates against a file with the reference.

The reference and its outputs stay in the first process, the `Court`. Each candidate runs in a
worker, whose `Entrant` sends its outputs there to be judged.
"""
