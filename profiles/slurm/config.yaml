# Snakemake adds ../default to this profile. Each rule states its own cores, memory and time.
executor: slurm
jobs: 100
latency-wait: 60 # for a shared file system to show a file that another node wrote
keep-going: true # one failed shard need not stop the others
show-failed-logs: true
slurm-status-command: squeue # unlike sacct, it needs no accounting database
slurm-init-seconds-before-status-checks: 5
