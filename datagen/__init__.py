"""Random fields and the Darcy solve. Only this package imports dolfinx."""
