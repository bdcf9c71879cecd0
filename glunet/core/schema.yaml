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
    description: "a side is no-flow or {pressure: NUMBER}"
    oneOf:
      - const: no-flow
      - {type: object, additionalProperties: false, required: [pressure], properties: {pressure: {type: number}}}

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
      wells:
        type: array
        items:
          type: object
          additionalProperties: false
          required: [x, y, rate]
          properties:
            x: {$ref: "#/$defs/pair"}
            y: {$ref: "#/$defs/pair"}
            rate: {type: number}
      boundaries:
        type: object
        additionalProperties: false
        properties:
          left: {$ref: "#/$defs/side"}
          right: {$ref: "#/$defs/side"}
          bottom: {$ref: "#/$defs/side"}
          top: {$ref: "#/$defs/side"}
      field:
        type: object
        additionalProperties: false
        properties:
          mean: {type: number, minimum: -50, maximum: 30}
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
      models: {type: array, minItems: 1, uniqueItems: true, items: {type: string}}
      training: {type: object, additionalProperties: {type: object}}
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
