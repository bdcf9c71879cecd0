# One injector among four producers, in a closed square of rock that is given per cell.
#   ./run snakemake --cores 16 results/five-spot --configfile examples/five-spot.yaml
cases:
  five-spot:
    domain: {size: [400, 400], cells: [50, 50], at: cells}
    wells:
      - {x: [192, 208], y: [192, 208], rate: 4}
      - {x: [0, 12], y: [0, 12], rate: -1}
      - {x: [388, 400], y: [0, 12], rate: -1}
      - {x: [0, 12], y: [388, 400], rate: -1}
      - {x: [388, 400], y: [388, 400], rate: -1}
    field: {variance: 1.5, covariance: gaussian, length: [80, 30], terms: 300}
    models: [multiscale, finite-volume]
    samples: {train: 256, validation: 128, calibration: 128, test: 128, mc: 1000}
    monte_carlo:
      probes: [[100, 100], [200, 300]]
