"""Mixed finite elements. Only this package imports dolfinx."""

# By name, and not imported, so that `glunet --help` can list them without NumPy.
METHODS = {
    "stream": "glunet.datagen.solvers.stream:StreamSolver",
    "hybrid": "glunet.datagen.solvers.hybrid:HybridSolver",
    "saddle": "glunet.datagen.solvers.saddle:SaddleSolver",
}
AUTO = "auto"  # the fastest of them that supports the problem
