"""From data sets to trained and calibrated models, their scores, and the report of a case."""


def network(name, variant, folder):
    return {"model": f"results/{name}/{folder}/{variant}.safetensors"} if plan.learns(variant) else {}


def scores(wildcards):
    return [f"results/{wildcards.case}/scores/{model}.h5" for model in case(wildcards).settings["models"]]


step = Step("train-{variant}", lambda w: case(w).train(w.variant))


rule train:
    input:
        train="results/{case}/data/train.h5",
        validation="results/{case}/data/validation.h5",
        changed=step.changed,
    output:
        weights="results/{case}/weights/{variant}.safetensors",
    params:
        job=step.describe,
    log:
        step.log,
    conda:
        ENV["train"]
    priority: 1
    resources:
        **training(minutes=240),
    shell:
        PYTHON


step = Step("calibrate-{variant}", lambda w: case(w).calibrate(w.variant))


rule calibrate:
    input:
        weights="results/{case}/weights/{variant}.safetensors",
        validation="results/{case}/data/validation.h5",
        calibration="results/{case}/data/calibration.h5",
        changed=step.changed,
    output:
        model="results/{case}/models/{variant}.safetensors",
    params:
        job=step.describe,
    log:
        step.log,
    conda:
        ENV["uq"]
    resources:
        **serial(minutes=120),
    shell:
        PYTHON


step = Step("evaluate-{variant}", lambda w: case(w).evaluate(w.variant))


rule evaluate:
    input:
        unpack(lambda w: network(w.case, w.variant, "models")),
        train="results/{case}/data/train.h5",
        test="results/{case}/data/test.h5",
        mc="results/{case}/data/mc.h5",
        changed=step.changed,
    output:
        output="results/{case}/scores/{variant}.h5",
    params:
        job=step.describe,
    log:
        step.log,
    conda:
        ENV["uq"]
    resources:
        **serial(minutes=120),
    shell:
        PYTHON


step = Step("resolution", lambda w: case(w).finer())


rule resolution:
    input:
        mc="results/{case}/data/mc.h5",
        changed=step.changed,
    output:
        output="results/{case}/data/finer.h5",
    params:
        job=step.describe,
    log:
        step.log,
    conda:
        ENV["fem"]
    resources:
        **serial(minutes=60),
    shell:
        PYTHON


step = Step("monte-carlo", lambda w: case(w).monte_carlo())


rule monte_carlo:
    input:
        unpack(lambda w: network(w.case, case(w).control, "weights")),
        source=lambda w: ancient(case(w).source_file),
        train="results/{case}/data/train.h5",
        mc="results/{case}/data/mc.h5",
        finer="results/{case}/data/finer.h5",
        changed=step.changed,
    output:
        output="results/{case}/monte_carlo.h5",
    params:
        job=step.describe,
    log:
        step.log,
    conda:
        ENV["uq"]
    resources:
        **serial(minutes=240),
    shell:
        PYTHON


step = Step("report", lambda w: case(w).report())


rule case_report:
    input:
        scores=scores,
        monte_carlo="results/{case}/monte_carlo.h5",
        changed=step.changed,
    output:
        report="results/{case}/report.html",
        metrics="results/{case}/metrics.json",
    params:
        job=step.describe,
    log:
        step.log,
    conda:
        ENV["uq"]
    resources:
        **serial(minutes=15),
    shell:
        PYTHON
