"""Finite volumes in NumPy, which solvers and networks share."""
