"""Quantities, and their statistics by Monte Carlo."""
