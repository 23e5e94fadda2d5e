"""Decides whether a rival is right.

A `Referee` holds the reference, and the `Case`s that it is tried on. An `Entrant` makes every call
of one rival, timed or not, and shows the referee what came out.
"""
