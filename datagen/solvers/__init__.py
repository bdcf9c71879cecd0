"""Mixed finite elements. Only this package imports dolfinx."""
