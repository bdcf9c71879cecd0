"""From the covariance kernel, or the user's files, to solved data sets. Files under cache/ are named by their settings."""

step = Step("kle-{fingerprint}", lambda w: case(w).source())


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


step = Step("realisations-{fingerprint}", lambda w: case(w).source())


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


step = Step(
    "solve-{set}-{fingerprint}-{start}-{stop}",
    lambda w: case(w).shard(w.set, int(w.start), None if w.stop == "all" else int(w.stop)),
    recorded=False,
)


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
