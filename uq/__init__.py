"""Surrogates with error bars, scores, Monte Carlo and reports."""
