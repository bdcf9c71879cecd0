"""From the covariance kernel, or the user's files, to solved data sets. Files under cache/ are named by their settings."""


def as_named(wildcards, job):
    """A job on a cluster reads the settings and the code again as it starts, and they may have been edited by then."""
    if wildcards.fingerprint != job.fingerprint:
        raise InputError(f"the settings or code of {wildcards.case} no longer give this file. Run the case again.")
    return job


def shard(w):
    as_named(w, case(w).shard(w.set))
    return case(w).shard(w.set, int(w.start), None if w.stop == "all" else int(w.stop))


step = Step("kle-{fingerprint}", lambda w: as_named(w, case(w).source()))


rule kle:
    input:
        unpack(lambda w: {"measurements": ancient(path) for path in case(w).user_files}),
    output:
        output="results/{case}/cache/kle-{fingerprint}.h5",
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


step = Step("realisations-{fingerprint}", lambda w: as_named(w, case(w).source()))


rule realisations:
    input:
        files=lambda w: [ancient(path) for path in case(w).user_files],
    output:
        output="results/{case}/cache/realisations-{fingerprint}.h5",
    params:
        job=step.describe,
    log:
        step.log,
    conda:
        ENV["kle"]
    resources:
        **serial(minutes=60),
    shell:
        PYTHON


step = Step("solve-{set}-{fingerprint}-{start}-{stop}", shard, recorded=False)


rule solve:
    input:
        source=lambda w: ancient(case(w).source_file),
    output:
        output=r"results/{case}/cache/{set}-{fingerprint}/{start,\d+}-{stop,\d+|all}.h5",
    params:
        job=step.describe,
    log:
        step.log,
    conda:
        ENV["fem"]
    threads: local_ranks
    priority: 3
    resources:
        **parallel(minutes=120),
    shell:
        MPI


step = Step("data-{set}", lambda w: case(w).data(w.set))


rule data_set:
    input:
        shards=lambda w: case(w).shard_files(w.set),
        changed=step.changed,
    output:
        output="results/{case}/data/{set}.h5",
    params:
        job=step.describe,
    log:
        step.log,
    conda:
        ENV["kle"]
    priority: 2
    resources:
        **serial(minutes=30),
    shell:
        PYTHON
