# A confined aquifer between two rivers, with one pumping well and eight measurements. Metres and days.
# With K as the hydraulic conductivity, p is the head. A rate is per metre of the aquifer's thickness.
#   ./run snakemake --cores 16 results/flow-cell --configfile examples/flow-cell.yaml
cases:
  flow-cell:
    domain: {size: [1000, 600], cells: [75, 45]}
    boundaries:
      left: {pressure: 52}
      right: {pressure: 48}
    wells:
      - {x: [610, 630], y: [270, 290], rate: -15}
    field:
      mean: 2.3 # of ln K: 10 m/day
      variance: 1.0
      covariance: matern
      smoothness: 1.0
      length: [150, 60]
      angle: 20
      measurements: examples/flow-cell.csv
    models: [multiscale, finite-volume]
    samples: {train: 256, validation: 128, calibration: 128, test: 128, mc: 1000}
    monte_carlo:
      probes: [[500, 300], [800, 200]]
      thresholds: {p: [49.0, 49.5], drop: [1.5, 2.0]}
