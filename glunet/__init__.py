"""Uncertainty quantification for Darcy flow."""
