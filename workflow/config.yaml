# Each entry under `cases` is built as results/NAME, with `defaults` for what it leaves out.
# Add your own in a file given with --configfile. docs/settings.md explains every key.

gpu: auto           # train in the CUDA environment: true, false, or auto (if there is a GPU or a gpu_partition)
gpu_partition: null # the Slurm partition for training
ranks: 8            # the most MPI ranks of one solve job
shard: 2048         # the most fields of one solve job

defaults:
  seed: 0
  field: {variance: 1, covariance: exponential, smoothness: 1.5, angle: 0, terms: all}
  solver: {method: auto, degree: 2, refine: 1}
  samples: {train: 512, validation: 256, calibration: 256, test: 500, mc: 10000}
  training: {}
  monte_carlo: {surrogate_samples: 50000}
  uq:
    members: 5
    shifted: 128
    active: {pool: 512, test: 128, start: 16, add: 16, rounds: 4, seeds: 3, epochs: 4}

cases:
  kle50:
    domain: {cells: [64, 64]}
    field: {terms: 50}
    samples: {train: 256}
  kle500:
    domain: {cells: [64, 64]}
    field: {terms: 500}
  kle4225:
    domain: {cells: [64, 64]}
    field: {terms: 4225}
  quick:
    domain: {cells: [64, 64]}
    field: {terms: 500}
    samples: {train: 64, validation: 32, calibration: 64, test: 64, mc: 256}
    training: {glunet: {epochs: 20}, multiscale: {epochs: 4}, densed: {epochs: 5}}
    monte_carlo: {surrogate_samples: 2000}
    uq:
      members: 2
      shifted: 16
      active: {pool: 32, test: 8, start: 4, add: 4, rounds: 2, seeds: 2, epochs: 1}

paper:
  sizes: # of the training sets; [] leaves a case out
    kle50: [32, 64, 128, 256]
    kle500: [64, 128, 256, 512]
    kle4225: [64, 128, 256, 512]
  densed: [kle500]

general:
  seed: 0
  problems: {train: 4000, validation: 400, calibration: 400, test: 400}
  training: {stride: 1, width: 32, depth: 2, epochs: 56, epoch_size: 4096, learning_rate: 0.003, weight_decay: 0.02}
  cases: [kle500, kle4225] # whose test sets it is scored on as well

toy:
  seed: 0
