"""What the Snakefile needs in Python. It may import only what a plain Snakemake has."""
