"""The problem, its solution, settings, errors and seeds. This layer imports no other."""
