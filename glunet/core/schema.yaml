# `!limit NAME` is the number of that name in limits.py.
$schema: https://json-schema.org/draft/2020-12/schema
type: object
additionalProperties: false
properties:
  gpu: {enum: [auto, true, false]}
  gpu_partition: {type: [string, "null"]}
  ranks: {$ref: "#/$defs/count"}
  shard: {type: integer, minimum: 32, multipleOf: 32}
  defaults: {$ref: "#/$defs/case"}
  cases:
    type: object
    propertyNames:
      description: a case's name is made of letters, digits, - and _, and is not paper, general or toy
      type: string
      pattern: "^(?!(paper|general|toy)$)[A-Za-z0-9][A-Za-z0-9_-]*$"
    # Each is checked as a `case` once it is asked for.
  paper:
    type: object
    additionalProperties: false
    properties:
      sizes:
        type: object
        additionalProperties:
          {type: array, maxItems: !limit MAX_REPEATS, uniqueItems: true, items: {$ref: "#/$defs/fields"}}
      densed: {type: array, items: {type: string}}
  general:
    type: object
    additionalProperties: false
    properties:
      seed: {$ref: "#/$defs/seed"}
      problems:
        type: object
        additionalProperties: false
        properties:
          train: {$ref: "#/$defs/fields"}
          validation: {$ref: "#/$defs/fields"}
          calibration: {$ref: "#/$defs/fields"}
          test: {$ref: "#/$defs/fields"}
      training: {type: object}
      cases: {type: array, items: {type: string}}
  toy:
    type: object
    additionalProperties: false
    properties:
      seed: {$ref: "#/$defs/seed"}

$defs:
  seed: {type: integer, minimum: 0}
  count: {type: integer, minimum: 1}
  several: {type: integer, minimum: 2}
  fields: {type: integer, minimum: 2, maximum: !limit MAX_SOLVES}
  positive: {type: number, exclusiveMinimum: 0}
  numbers: {type: array, maxItems: !limit MAX_LEVELS, items: {type: number}}
  pair: {type: array, minItems: 2, maxItems: 2, items: {type: number}}
  unit: {type: string, minLength: 1, maxLength: 20}
  side:
    description: >-
      a side is no-flow or {pressure: NUMBER}, {pressure: [START, END]}, either with a conductance of 0 or more, or
      {flux: NUMBER}
    oneOf:
      - const: no-flow
      - type: object
        additionalProperties: false
        properties: {pressure: {$ref: "#/$defs/linear"}, conductance: {type: number, minimum: 0}, flux: {type: number}}
        minProperties: 1
        dependentSchemas: {conductance: {required: [pressure]}, flux: {maxProperties: 1}}
  linear:
    description: give a number, or two for the start and the end
    oneOf: [{type: number}, {$ref: "#/$defs/pair"}]
  conductance:
    description: give a number of 0 or more, or two for the start and the end
    oneOf: [{type: number, minimum: 0}, {type: array, minItems: 2, maxItems: 2, items: {type: number, minimum: 0}}]
  name:
    description: a name is text of 1 to 100 characters, on one line
    type: string
    pattern: "^[^\\x00-\\x1f\\x7f]{1,100}$(?!\\n)"
  values: {type: array, items: {type: number}}
  # A number, a raster, or the rows of an array.
  map:
    description: a map is a number, the path of a raster, or {file, key, rows, transpose}
    type: [number, string, object, array]
    additionalProperties: false
    required: [file]
    properties:
      file: {type: string}
      key: {type: string}
      rows: {enum: [south, north]}
      transpose: {type: boolean}
  # Points, or a GIS file. A stored problem has the `cells` of an area, and the `parts` of a path.
  place:
    description: give a list of [x, y], the path of a GIS file, or {file, key}
    type: [array, string, object]
    items: {$ref: "#/$defs/pair"}
    additionalProperties: false
    minProperties: 1
    properties:
      file: {type: string}
      key: {type: string}
      cells: {type: array, items: {$ref: "#/$defs/values"}}
      parts: {type: array, minItems: 1, items: {type: array, minItems: 2, items: {$ref: "#/$defs/pair"}}}

  # questions.py checks which of these keys go together.
  question:
    type: object
    additionalProperties: false
    properties:
      pressure: {$ref: "#/$defs/point_or_well"}
      drawdown: {$ref: "#/$defs/point_or_well"}
      inflow: {$ref: "#/$defs/name"}
      travel_time: {$ref: "#/$defs/pair"}
      capture: {$ref: "#/$defs/name"}
      function: {description: "give FILE.py:FUNCTION", type: string, pattern: "^.+\\.py:\\w+$"}
      by: {type: [string, array], minItems: 1, items: {$ref: "#/$defs/name"}}
      to: {$ref: "#/$defs/name"}
      within:
        {type: [number, array], exclusiveMinimum: 0, maxItems: !limit MAX_TIMES, items: {$ref: "#/$defs/positive"}}
      above: {type: number}
      below: {type: number}
  point_or_well:
    description: give a point as [x, y], or the name of a well
    oneOf: [{$ref: "#/$defs/pair"}, {$ref: "#/$defs/name"}]

  # What the training of any network takes. The workflow adds each network's own options, from the table of networks.
  recipe:
    type: object
    additionalProperties: false
    properties:
      epochs: {$ref: "#/$defs/count"}
      epoch_size: {$ref: "#/$defs/several"}
      batch: {$ref: "#/$defs/several"}
      learning_rate: {$ref: "#/$defs/positive"}
      weight_decay: {type: number, minimum: 0}

  case:
    type: object
    additionalProperties: false
    properties:
      seed: {$ref: "#/$defs/seed"}
      units:
        type: object
        additionalProperties: false
        properties:
          length: {$ref: "#/$defs/unit"}
          time: {$ref: "#/$defs/unit"}
      domain:
        type: object
        additionalProperties: false
        properties:
          origin: {$ref: "#/$defs/pair"}
          crs: {type: string, minLength: 1}
          size: {type: array, minItems: 2, maxItems: 2, items: {$ref: "#/$defs/positive"}}
          cells: {type: array, minItems: 2, maxItems: 2, items: {$ref: "#/$defs/count"}}
          at: {enum: [nodes, cells]}
          outline: {$ref: "#/$defs/place"}
      aquifer:
        type: object
        additionalProperties: false
        properties:
          top: {$ref: "#/$defs/map"}
          bottom: {$ref: "#/$defs/map"}
          unconfined: {type: [boolean, array]} # a MODFLOW model may say so for each cell
          porosity: {$ref: "#/$defs/map"}
          anisotropy: {$ref: "#/$defs/map"}
      recharge: {$ref: "#/$defs/map"}
      wells:
        type: array
        items:
          type: object
          additionalProperties: false
          required: [x, y, rate]
          properties:
            name: {$ref: "#/$defs/name"}
            x: {$ref: "#/$defs/linear"}
            y: {$ref: "#/$defs/linear"}
            radius: {$ref: "#/$defs/positive"}
            rate: {type: number}
      boundaries:
        type: object
        additionalProperties: false
        properties:
          left: {$ref: "#/$defs/side"}
          right: {$ref: "#/$defs/side"}
          bottom: {$ref: "#/$defs/side"}
          top: {$ref: "#/$defs/side"}
      rivers:
        type: array
        maxItems: !limit MAX_FEATURES
        items:
          type: object
          additionalProperties: false
          required: [path, stage, conductance]
          properties:
            name: {$ref: "#/$defs/name"}
            path: {$ref: "#/$defs/place"}
            stage: {$ref: "#/$defs/linear"}
            bed: {$ref: "#/$defs/linear"}
            conductance: {$ref: "#/$defs/conductance"}
      drains:
        type: array
        maxItems: !limit MAX_FEATURES
        items:
          type: object
          additionalProperties: false
          required: [path, level, conductance]
          properties:
            name: {$ref: "#/$defs/name"}
            path: {$ref: "#/$defs/place"}
            level: {$ref: "#/$defs/linear"}
            conductance: {$ref: "#/$defs/conductance"}
      fixed_heads:
        type: array
        maxItems: !limit MAX_AREAS
        items:
          type: object
          additionalProperties: false
          required: [area, pressure]
          properties:
            name: {$ref: "#/$defs/name"}
            area: {$ref: "#/$defs/place"}
            pressure: {type: number}
      modflow: # the path of mfsim.nam, or in a stored problem what was read from it
        description: give the path of mfsim.nam
        oneOf:
          - type: string
          - type: object
            additionalProperties: false
            required: [features, cells]
            properties:
              cells: {type: array, minItems: 2, maxItems: 2, items: {$ref: "#/$defs/count"}}
              features:
                type: array
                items:
                  type: object
                  additionalProperties: false
                  required: [name, package, rows, columns, level]
                  properties:
                    name: {type: string}
                    package: {enum: [CHD, RIV, DRN, GHB]}
                    rows: {$ref: "#/$defs/values"}
                    columns: {$ref: "#/$defs/values"}
                    level: {$ref: "#/$defs/values"}
                    conductance: {$ref: "#/$defs/values"}
                    bed: {$ref: "#/$defs/values"}
      field:
        type: object
        additionalProperties: false
        properties:
          mean: {$ref: "#/$defs/map", minimum: !limit SMALLEST_MEAN, maximum: !limit LARGEST_MEAN}
          variance: {type: number, exclusiveMinimum: 0, maximum: 16}
          covariance: {enum: [exponential, gaussian, matern]}
          smoothness: {type: number, minimum: 0.2, maximum: 20}
          length:
            description: a length is a positive number, or two of them for the main axis and the one across it
            oneOf:
              - $ref: "#/$defs/positive"
              - {type: array, minItems: 2, maxItems: 2, items: {$ref: "#/$defs/positive"}}
          angle: {type: number}
          terms:
            description: the number of terms is from 1 to 4225, or all
            oneOf: [{type: integer, minimum: 1, maximum: 4225}, {const: all}]
          measurements:
            type: [string, object]
            additionalProperties: false
            required: [file]
            properties:
              file: {type: string}
              key: {type: string}
              log10: {type: boolean}
              error: {type: [number, string], minimum: 0, maximum: 10}
      realisations:
        type: object
        additionalProperties: false
        required: [files]
        properties:
          files: {type: [string, array], minItems: 1, items: {type: string}}
          log: {type: boolean}
          key: {type: string}
          shape: {type: array, minItems: 2, maxItems: 3, items: {$ref: "#/$defs/count"}}
          rows: {enum: [south, north]}
          transpose: {type: boolean}
          fields: {type: [string, integer, array], minItems: 1, items: {type: [string, integer]}}
          channels: {type: array, minItems: 3, maxItems: 3, uniqueItems: true, items: {enum: [p, ux, uy]}}
      solver:
        type: object
        additionalProperties: false
        properties:
          method: {type: string} # one of datagen/solvers/METHODS, or auto
          refine: {$ref: "#/$defs/count"}
          degree: {enum: [1, 2, 3]}
      samples:
        type: object
        additionalProperties: false
        properties:
          train: {$ref: "#/$defs/fields"}
          validation: {$ref: "#/$defs/fields"}
          calibration: {$ref: "#/$defs/fields"}
          test: {$ref: "#/$defs/fields"}
          mc: {$ref: "#/$defs/fields"}
      models: {type: array, uniqueItems: true, items: {type: string}}
      training: {type: object, additionalProperties: {type: object}}
      questions:
        type: object
        maxProperties: !limit MAX_QUESTIONS
        propertyNames: {$ref: "#/$defs/name"}
        additionalProperties: {$ref: "#/$defs/question"}
      monte_carlo:
        type: object
        additionalProperties: false
        properties:
          surrogate_samples: {type: integer, minimum: 0, maximum: !limit MAX_SURROGATE_SAMPLES}
          probes: {type: array, minItems: 1, maxItems: !limit MAX_PROBES, items: {$ref: "#/$defs/pair"}}
          quantiles:
            {type: array, maxItems: !limit MAX_LEVELS, items: {type: number, exclusiveMinimum: 0, exclusiveMaximum: 1}}
          thresholds:
            type: object
            additionalProperties: false
            properties:
              p: {$ref: "#/$defs/numbers"}
              ux: {$ref: "#/$defs/numbers"}
              uy: {$ref: "#/$defs/numbers"}
              drop: {$ref: "#/$defs/numbers"}
      uq:
        type: object
        additionalProperties: false
        properties:
          members: {type: integer, minimum: 2, maximum: !limit MAX_REPEATS}
          shifted: {$ref: "#/$defs/fields"}
          active:
            type: object
            additionalProperties: false
            properties:
              pool: {$ref: "#/$defs/fields"}
              test: {$ref: "#/$defs/fields"}
              start: {$ref: "#/$defs/fields"}
              add: {$ref: "#/$defs/count"}
              rounds: {$ref: "#/$defs/count"}
              seeds: {type: integer, minimum: 1, maximum: !limit MAX_REPEATS}
              epochs: {$ref: "#/$defs/count"}
