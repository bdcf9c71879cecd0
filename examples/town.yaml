# A town's supply well between the hills and a river, with a landfill upstream. All of it is made up.
# docs/town.md goes through it.
#   ./run snakemake --cores 16 results/town --configfile examples/town.yaml
cases:
  town:
    units: {length: m, time: d}
    domain:
      origin: [512000, 5634000]
      crs: EPSG:32632
      size: [3000, 2000]
      cells: [120, 80]
      at: cells
    aquifer: {top: 44, bottom: 22, porosity: 0.2}
    recharge: 0.0003
    boundaries:
      left: {pressure: [59, 60]}
    rivers:
      - {name: brook, path: examples/town-brook.geojson, stage: [51, 49], bed: [49.5, 47.5], conductance: 2}
    wells:
      - {name: supply, x: 513810, y: 5634940, radius: 0.15, rate: -900}
      - {name: farm, x: 513960, y: 5635210, radius: 0.1, rate: -40}
    field:
      variance: 0.8
      length: [400, 250]
      angle: 20
      measurements: {file: examples/town-pump-tests.xlsx, error: 0.3}
    samples: {mc: 2000}
    questions:
      neighbour: {drawdown: farm, by: [supply], above: 1}
      wetland: {pressure: [514190, 5634480], below: 51}
      baseflow: {inflow: brook}
      landfill: {travel_time: [513150, 5635290], to: supply, below: 3650}
      zone: {capture: supply, within: [365, 3650]}
