"""Targets that are not a case: the whole paper, the toy problem, and the general model."""

STUDIES = plan.Studies(CONFIG, CASES)

step = Step("report", lambda w: STUDIES.paper(), "results/paper")


rule paper_report:
    input:
        scores=lambda w: STUDIES.paper_scores(),
        changed=step.changed,
    output:
        report="results/paper/report.html",
        metrics="results/paper/metrics.json",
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


step = Step("toy", lambda w: STUDIES.toy(), "results/toy")


rule toy:
    input:
        changed=step.changed,
    output:
        report="results/toy/report.html",
        metrics="results/toy/metrics.json",
    params:
        job=step.describe,
    log:
        step.log,
    conda:
        ENV["uq"]
    resources:
        **serial(minutes=30),
    shell:
        PYTHON


step = Step("data-{set}", lambda w: STUDIES.general_data(w.set), "results/general")


rule general_data:
    input:
        changed=step.changed,
    output:
        output="results/general/data/{set}.h5",
    params:
        job=step.describe,
    log:
        step.log,
    conda:
        ENV["fem"]
    threads: local_ranks
    resources:
        **parallel(minutes=240),
    shell:
        MPI


step = Step("train", lambda w: STUDIES.general_train(), "results/general")


rule general_train:
    input:
        train="results/general/data/train.h5",
        validation="results/general/data/validation.h5",
        changed=step.changed,
    output:
        weights="results/general/weights.safetensors",
    params:
        job=step.describe,
    log:
        step.log,
    conda:
        ENV["train"]
    priority: 1
    resources:
        **training(minutes=720),
    shell:
        PYTHON


step = Step("calibrate", lambda w: STUDIES.general_calibrate(), "results/general")


rule general_calibrate:
    input:
        weights="results/general/weights.safetensors",
        validation="results/general/data/validation.h5",
        calibration="results/general/data/calibration.h5",
        changed=step.changed,
    output:
        model="results/general/general.safetensors",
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


step = Step("evaluate", lambda w: STUDIES.general_evaluate(), "results/general")


rule general_evaluate:
    input:
        model="results/general/general.safetensors",
        test="results/general/data/test.h5",
        cases=expand("results/{name}/data/test.h5", name=CONFIG["general"]["cases"]),
        changed=step.changed,
    output:
        metrics="results/general/metrics.json",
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
