"""From the covariance kernel, or the user's files, to solved data sets. Files under cache/ are named by their settings."""

from dataclasses import replace
from types import SimpleNamespace

from glunet.core.problem import has_conditions
from glunet.core.settings import FieldSettings
from glunet.io.readers import formats
from glunet.workflow import cache


def source_job(w):
    return PLAN.job("realisations" if case(w).realisations else "kle", case=w.case)


def source_file(w):
    """Its name says all that it could differ by, so its age does not count."""
    return ancient(source_job(w).outputs["output"])


def source_to_solve(w):
    """Mixed geology needs only the grid, which the settings give unless a user's files do."""
    return None if w.set in cases.MIXED_SETS and not case(w).deferred else source_file(w)


def solves(w):
    """What all shards of a set have in common."""
    return PLAN.job("solve", case=w.case, set=w.set)


def shard_files(w):
    return cache.shards(f"results/{w.case}/cache/{w.set}-{solves(w).fingerprint}", case(w).size_of(w.set), CONFIG.shard)


def field_in_use(w):
    """Only the Matérn model has a smoothness."""
    field = case(w).field
    return field if field.covariance == "matern" else replace(field, smoothness=FieldSettings.smoothness)


def source_options(w):
    """Those of the kinds in datagen/fields/sources.py."""
    if w.set in cases.MIXED_SETS:
        return {"seed": case(w).seed, "mean": case(w).field.mean or 0}
    if case(w).realisations:  # a set starts where those before it end, and Monte Carlo where the test set does
        before = cases.SETS[: cases.SETS.index("test" if w.set == "mc" else w.set)]
        return {"samples": {name: case(w).samples[name] for name in before}, "models": bool(case(w).models)}
    return {"seed": case(w).seed}


def quantities(w, data_set="mc"):
    """The questions that a set answers. Neither their thresholds nor their order changes a solve."""
    return sorted((each.quantity for each in case(w).questions if data_set == "mc"), key=attrgetter("name"))


def function_files(w, data_set="mc"):
    return [each.file for each in quantities(w, data_set) if each.file]


def demands(w):
    """What later jobs ask of a user's files. Their first job checks it, and does not rerun for it."""
    own = case(w)
    smallest = {model: NETWORKS[model].smallest for model in own.models}
    asked = {"probes": own.monte_carlo.probes, "refine": own.solver.refine, "samples": own.samples, "smallest": smallest}
    return {"demands": asked | {"questions": own.questions}, "default_wells": not has_conditions(own.settings["problem"])}


def site_readers(w):
    """Only a case that has a site or a map depends on the code that reads them."""
    rasters = [path for path in case(w).site_files if formats.suffix(path) in formats.SUFFIXES]
    return [formats.SITE, *map(formats.reader, rasters)] if case(w).deferred or case(w).mean_map else []


def made_by(w):
    """What a data set says of its origin."""
    solved = {name: solves(w).settings[name] for name in ("problem", "solver") if solves(w).settings[name]}
    return (source_job(w).settings if source_to_solve(w) else {}) | source_options(w) | solved


def remove_abandoned():
    """Clear the caches of what other settings made, wherever the present settings have made its replacement."""
    spared = CONFIG.named_files()
    for name, presence in IN_USE.items():
        folder, w = Path(f"results/{name}"), SimpleNamespace(case=name)
        with presence.alone() as alone:
            if not alone:
                continue
            for job in PLAN.planned("data_set"):
                if job.wildcards["case"] == name and job.finished():
                    data_set = job.wildcards["set"]
                    cache.remove_others(folder, [data_set], solves(SimpleNamespace(**job.wildcards)).fingerprint, spared)
            if Path(source_file(w)).exists():
                cache.remove_others(folder, cache.SOURCES, source_job(w).fingerprint, spared)


rule kle:
    input:
        measurements=lambda w: next(iter(case(w).files), None),
        site_files=setting("site_files"),
    output:
        output="results/{case}/cache/kle-{fingerprint}.h5",
    params:
        stage=Stage(
            "workflow.stages.prior:write_prior",
            imports=lambda w: [formats.MEASUREMENTS] * bool(case(w).files) + site_readers(w),
            grid=setting("problem.grid"),
            field=field_in_use,
            reading=setting("measurements"),
            mean_map=setting("mean_map"),
            site=lambda w: case(w).settings["problem"] if case(w).deferred else None,
            part=demands,
        ),
    log:
        "results/{case}/logs/kle-{fingerprint}.log",
    conda:
        ENV["kle"]
    resources:
        **serial(minutes=30),
    shell:
        PYTHON


rule realisations:
    input:
        files=setting("files"),
        site_files=setting("site_files"),
    output:
        output="results/{case}/cache/realisations-{fingerprint}.h5",
    params:
        stage=Stage(
            "workflow.stages.realisations:collect",
            part=demands,
            imports=lambda w: [*map(formats.reader, case(w).files), *site_readers(w)],
            problem=lambda w: case(w).settings["problem"],
            realisations=setting("realisations"),
        ),
    log:
        "results/{case}/logs/realisations-{fingerprint}.log",
    conda:
        ENV["kle"]
    resources:
        **serial(minutes=60),
    shell:
        PYTHON


rule solve:
    input:
        source=source_to_solve,
        functions=lambda w: function_files(w, w.set),
    output:
        output=r"results/{case}/cache/{set}-{fingerprint}/{start,\d+}-{stop,\d+|all}.h5",
    params:
        stage=Stage(
            lambda w: ("workflow.stages.questions" if quantities(w, w.set) else "datagen.shards") + ":solve_shard",
            part=lambda w: {"start": int(w.start), "stop": None if w.stop == "all" else int(w.stop)},
            kind=lambda w: "geology" if w.set in cases.MIXED_SETS else case(w).kind,
            options=source_options,
            stream="{set}",
            problem=lambda w: None if case(w).deferred else case(w).problem,
            solver=setting("solver"),
            questions=lambda w: quantities(w, w.set),
        ),
    log:
        "results/{case}/logs/solve-{set}-{fingerprint}-{start}-{stop}.log",
    conda:
        ENV["fem"]
    threads: local_ranks
    priority: 3
    resources:
        **parallel(minutes=120),
    shell:
        MPI


rule data_set:
    input:
        shards=shard_files,
    output:
        output="results/{case}/data/{set}.h5",
    params:
        stage=Stage(
            "io.dataset:concatenate",
            set="{set}",
            count=lambda w: case(w).size_of(w.set),
            made_by=made_by,
        ),
    log:
        "results/{case}/logs/data-{set}.log",
    conda:
        ENV["kle"]
    priority: 2
    resources:
        **serial(minutes=30),
    shell:
        PYTHON
