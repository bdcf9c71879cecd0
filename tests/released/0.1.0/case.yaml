# The case that made these files, with release 0.1.0 (commit 5b4dff0).
cases:
  frozen:
    domain: {size: [2, 1], cells: [20, 16]}
    boundaries: {left: {pressure: 3}, top: {pressure: 2.5}}
    wells:
      - {x: [0.3, 0.65], y: [0.1, 0.3], rate: 0.4}
      - {x: [1.42, 1.45], y: [0.51, 0.54], rate: -0.9}
    field: {terms: 40, length: 0.3}
    samples: {train: 16, validation: 24, calibration: 24, test: 4, mc: 32}
    models: [multiscale, glunet, densed, finite-volume]
    training: {multiscale: {epochs: 2}, glunet: {epochs: 10}, densed: {epochs: 5}}
    monte_carlo: {surrogate_samples: 200}
