# Snakemake reads this profile unasked.
software-deployment-method: conda
rerun-incomplete: true
# Settings and code are compared with each job's own record (workflow/plan.py), which outlives .snakemake/.
rerun-triggers: [mtime]
scheduler: greedy
