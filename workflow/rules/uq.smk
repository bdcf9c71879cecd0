"""The comparison of methods for error bars, and active learning."""

step = Step("shifts", lambda w: case(w).shifts())


rule shifted_fields:
    input:
        test="results/{case}/data/test.h5",
        changed=step.changed,
    output:
        output="results/{case}/uq/shifted.h5",
    params:
        job=step.describe,
    log:
        step.log,
    conda:
        ENV["kle"]
    resources:
        **serial(minutes=30),
    shell:
        PYTHON


step = Step("assess-{method}", lambda w: case(w).method(w.method))


rule assess_method:
    input:
        weights=lambda w: [f"results/{w.case}/weights/{variant}.safetensors" for variant in case(w).networks(w.method)],
        shifted="results/{case}/uq/shifted.h5",
        train="results/{case}/data/train.h5",
        validation="results/{case}/data/validation.h5",
        calibration="results/{case}/data/calibration.h5",
        test="results/{case}/data/test.h5",
        changed=step.changed,
    output:
        output="results/{case}/uq/methods/{method}.json",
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


step = Step("active-{strategy}-{repeat}", lambda w: case(w).active(w.strategy, w.repeat))


rule active_learning:
    input:
        pool="results/{case}/data/mixed_pool.h5",
        test="results/{case}/data/mixed_test.h5",
        changed=step.changed,
    output:
        output="results/{case}/uq/active/{strategy}-{repeat}.json",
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


step = Step("uq-report", lambda w: case(w).uq_report())


rule uq_report:
    input:
        methods=expand("results/{{case}}/uq/methods/{method}.json", method=plan.METHODS),
        active=lambda w: [f"results/{w.case}/uq/active/{strategy}-{repeat}.json" for strategy, repeat in case(w).active_runs],
        changed=step.changed,
    output:
        report="results/{case}/uq/report.html",
        metrics="results/{case}/uq/metrics.json",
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
