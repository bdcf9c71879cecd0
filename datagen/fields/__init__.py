"""Sources of permeability fields."""
