"""The comparison of methods for error bars, and active learning."""

STRATEGIES = "uncertain", "random"


def method_weights(w):
    variants = METHODS[w.method].variants(case(w).uq.members)
    return [f"results/{w.case}/weights/{variant}.safetensors" for variant in variants]


def active_runs(w):
    repeats = range(case(w).uq.active.seeds)
    return [f"results/{w.case}/uq/active/{strategy}-{repeat}.json" for strategy in STRATEGIES for repeat in repeats]


rule shifted_fields:
    input:
        test="results/{case}/data/test.h5",
    output:
        output="results/{case}/uq/shifted.h5",
    params:
        stage=Stage(
            "datagen.fields.shifts:write_shifts",
            field=setting("field"),
            count=setting("uq.shifted"),
            seed=setting("seed"),
        ),
    log:
        "results/{case}/logs/shifts.log",
    conda:
        ENV["kle"]
    resources:
        **serial(minutes=30),
    shell:
        PYTHON


rule assess_method:
    input:
        weights=method_weights,
        shifted="results/{case}/uq/shifted.h5",
        train="results/{case}/data/train.h5",
        validation="results/{case}/data/validation.h5",
        calibration="results/{case}/data/calibration.h5",
        test="results/{case}/data/test.h5",
    output:
        output="results/{case}/uq/methods/{method}.json",
    params:
        stage=Stage(
            "uq.studies.compare:assess",
            imports=lambda w: [METHODS[w.method].module],
            method="{method}",
            seed=setting("seed"),
        ),
    log:
        "results/{case}/logs/assess-{method}.log",
    conda:
        ENV["uq"]
    resources:
        **serial(minutes=120),
    shell:
        PYTHON


rule active_learning:
    input:
        pool="results/{case}/data/mixed_pool.h5",
        test="results/{case}/data/mixed_test.h5",
    output:
        output=r"results/{case}/uq/active/{strategy}-{repeat,\d+}.json",
    params:
        stage=Stage(
            "uq.studies.active:learn",
            imports=[NETWORKS["multiscale"].path],
            recipe=NETWORKS["multiscale"].recipe,
            strategy="{strategy}",
            start=setting("uq.active.start"),
            add=setting("uq.active.add"),
            rounds=setting("uq.active.rounds"),
            epochs=setting("uq.active.epochs"),
            seed=lambda w: case(w).seed + int(w.repeat),
        ),
    log:
        "results/{case}/logs/active-{strategy}-{repeat}.log",
    conda:
        ENV["uq"]
    resources:
        **serial(minutes=240),
    shell:
        PYTHON


rule uq_report:
    input:
        methods=expand("results/{{case}}/uq/methods/{method}.json", method=METHODS),
        active=active_runs,
    output:
        report="results/{case}/uq/report.html",
        metrics="results/{case}/uq/metrics.json",
    params:
        stage=Stage(
            "uq.report.methods:write",
            name="{case}",
            uq=setting("uq"),
            legend={name: method.about for name, method in METHODS.items()},
        ),
    log:
        "results/{case}/logs/uq-report.log",
    conda:
        ENV["uq"]
    resources:
        **serial(minutes=15),
    shell:
        PYTHON
