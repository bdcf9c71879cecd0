"""Targets that are not a case: the whole paper, the toy problem, and the general model."""


def paper_scores(w):
    runs = {name: CONFIG.paper_variants(case_named(name)) for name, sizes in CONFIG.paper.sizes.items() if sizes}
    return [f"results/{name}/scores/{variant}.h5" for name in runs for variant in runs[name]]


rule paper_report:
    input:
        scores=paper_scores,
    output:
        report="results/paper/report.html",
        metrics="results/paper/metrics.json",
    params:
        stage=Stage(
            "uq.report.paper:write",
            paper=CONFIG.paper,
            legend=legend(NETWORKS),
        ),
    log:
        "results/paper/logs/report.log",
    conda:
        ENV["uq"]
    resources:
        **serial(minutes=15),
    shell:
        PYTHON


rule toy:
    output:
        report="results/toy/report.html",
        metrics="results/toy/metrics.json",
    params:
        stage=Stage("uq.studies.toy.study:run", seed=CONFIG.toy.seed),
    log:
        "results/toy/logs/toy.log",
    conda:
        ENV["uq"]
    resources:
        **serial(minutes=30),
    shell:
        PYTHON


rule general_data:
    output:
        output="results/general/data/{set}.h5",
    params:
        stage=Stage(
            "datagen.general:generate",
            stream="{set}",
            problems=lambda w: CONFIG.general.problems[w.set],
            seed=CONFIG.general.seed,
        ),
    log:
        "results/general/logs/data-{set}.log",
    conda:
        ENV["fem"]
    threads: local_ranks
    resources:
        **parallel(minutes=240),
    shell:
        MPI


rule general_train:
    input:
        train="results/general/data/train.h5",
        validation="results/general/data/validation.h5",
    output:
        weights="results/general/weights.safetensors",
    params:
        stage=Stage(
            "model.train:train",
            imports=[NETWORKS["multiscale"].path],
            model="multiscale",
            recipe=NETWORKS["multiscale"].recipe,
            training=CONFIG.general.training,
            size=None,
            seed=CONFIG.general.seed,
        ),
    log:
        "results/general/logs/train.log",
    conda:
        ENV["train"]
    priority: 1
    resources:
        **training(minutes=720),
    shell:
        PYTHON


rule general_calibrate:
    input:
        weights="results/general/weights.safetensors",
        validation="results/general/data/validation.h5",
        calibration="results/general/data/calibration.h5",
    output:
        model="results/general/general.safetensors",
    params:
        stage=Stage("uq.errorbars.predictor:calibrate", seed=CONFIG.general.seed),
    log:
        "results/general/logs/calibrate.log",
    conda:
        ENV["uq"]
    resources:
        **serial(minutes=240),
    shell:
        PYTHON


rule general_evaluate:
    input:
        model="results/general/general.safetensors",
        test="results/general/data/test.h5",
        cases=expand("results/{name}/data/test.h5", name=CONFIG.general.cases),
    output:
        metrics="results/general/metrics.json",
    params:
        stage=Stage("uq.studies.general:evaluate", names=CONFIG.general.cases),
    log:
        "results/general/logs/evaluate.log",
    conda:
        ENV["uq"]
    resources:
        **serial(minutes=120),
    shell:
        PYTHON
