"""Scores and comparisons of networks and of methods."""
