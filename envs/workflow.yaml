# What `glunet run` needs to start the workflow.
channels: [conda-forge]
dependencies:
  - python=3.12
  - conda=26.7
  - pip=26
  - pip:
      - snakemake==9.27.*
      - snakemake-executor-plugin-slurm==2.8.*
