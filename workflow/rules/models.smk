"""From data sets to trained and calibrated models, their scores, and the report of a case."""

from dataclasses import replace

from glunet.core.questions import MAPS
from glunet.io.map_names import file_stem


def variant(name):
    """A setting of the job's variant of a model."""
    return lambda w: attrgetter(name)(case(w).variant(w.variant))


def network_file(w, folder, variant):
    return f"results/{w.case}/{folder}/{variant}.safetensors" if variant and cases.learns(variant) else None


def sampling(w):
    """A user's realisations leave no fresh fields for the surrogate."""
    return replace(case(w).monte_carlo, surrogate_samples=0) if case(w).realisations else case(w).monte_carlo


def map_files(w):
    captures = [each.name for each in case(w).questions if each.kind == "capture"]
    zones = [f"{file_stem(name, captures)}.{ending}" for name in captures for ending in ("tif", "geojson")]
    return [f"results/{w.case}/maps/{file}" for file in (*(f"{name}.tif" for name in MAPS), *zones)]


def legend(models):
    """What a report takes from the table of networks."""
    return {name: [NETWORKS[name].about, NETWORKS[name].colour] for name in models}


rule train:
    input:
        train="results/{case}/data/train.h5",
        validation="results/{case}/data/validation.h5",
    output:
        weights="results/{case}/weights/{variant}.safetensors",
    params:
        stage=Stage(
            "model.train:train",
            imports=lambda w: [case(w).variant(w.variant).network.path],
            model=variant("model"),
            recipe=variant("network.recipe"),
            training=variant("training"),
            size=variant("size"),
            seed=variant("seed"),
        ),
    log:
        "results/{case}/logs/train-{variant}.log",
    conda:
        ENV["train"]
    priority: 1
    resources:
        **training(minutes=240),
    shell:
        PYTHON


rule calibrate:
    input:
        weights="results/{case}/weights/{variant}.safetensors",
        validation="results/{case}/data/validation.h5",
        calibration="results/{case}/data/calibration.h5",
    output:
        model="results/{case}/models/{variant}.safetensors",
    params:
        stage=Stage("uq.errorbars.predictor:calibrate", seed=setting("seed")),
    log:
        "results/{case}/logs/calibrate-{variant}.log",
    conda:
        ENV["uq"]
    resources:
        **serial(minutes=120),
    shell:
        PYTHON


rule evaluate:
    input:
        model=lambda w: network_file(w, "models", w.variant),
        train="results/{case}/data/train.h5",
        test="results/{case}/data/test.h5",
        mc="results/{case}/data/mc.h5",
    output:
        output="results/{case}/scores/{variant}.h5",
    params:
        stage=Stage(
            "uq.studies.evaluate:evaluate",
            imports=lambda w: [case(w).variant(w.variant).network.path],
            variant="{variant}",
            probes=setting("monte_carlo.probes"),
        ),
    log:
        "results/{case}/logs/evaluate-{variant}.log",
    conda:
        ENV["uq"]
    resources:
        **serial(minutes=120),
    shell:
        PYTHON


rule resolution:
    input:
        mc="results/{case}/data/mc.h5",
    output:
        output="results/{case}/scores/resolution.h5",
    params:
        stage=Stage("workflow.stages.resolution:solve_finer", solver=setting("solver"), questions=quantities),
    log:
        "results/{case}/logs/resolution.log",
    conda:
        ENV["fem"]
    resources:
        **serial(minutes=60),
    shell:
        PYTHON


rule monte_carlo:
    input:
        model=lambda w: network_file(w, "weights", case(w).control),
        source=source_file,
        mc="results/{case}/data/mc.h5",
        finer="results/{case}/scores/resolution.h5",
    output:
        output="results/{case}/monte_carlo.h5",
    params:
        stage=Stage(
            "workflow.stages.monte_carlo:monte_carlo",
            imports=lambda w: [NETWORKS[case(w).control].path] if case(w).models else [],
            control=setting("control"),
            kind=setting("kind"),
            seed=setting("seed"),
            asked=sampling,
            questions=setting("questions"),
        ),
    log:
        "results/{case}/logs/monte-carlo.log",
    conda:
        ENV["uq"]
    resources:
        **serial(minutes=240),
    shell:
        PYTHON


rule case_report:
    input:
        scores=lambda w: [f"results/{w.case}/scores/{model}.h5" for model in case(w).models],
        monte_carlo="results/{case}/monte_carlo.h5",
        mc=lambda w: None if case(w).models else f"results/{w.case}/data/mc.h5",
    output:
        report="results/{case}/report.html",
        metrics="results/{case}/metrics.json",
    params:
        stage=Stage(
            "uq.report.case:write",
            also=map_files,
            name="{case}",
            case=setting("settings"),
            own_probes=setting("own_probes"),
            legend=lambda w: legend(case(w).models),
        ),
    log:
        "results/{case}/logs/report.log",
    conda:
        ENV["uq"]
    resources:
        **serial(minutes=15),
    shell:
        PYTHON
