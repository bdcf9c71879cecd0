"""Folders as targets. Each is a rule of that name, since a directory() output would delete what users keep there."""


def target(folder, *files, more=(), default=False):
    for name in (folder, f"{folder}/"):

        rule:
            name:
                name
            input:
                [f"{folder}/{file}" for file in files],
                more,
            default_target: default and name == folder
            localrule: True


def model_files(name):
    return lambda w: [f"results/{name}/models/{m}.safetensors" for m in case_named(name).models if cases.learns(m)]


def data_sets(name):
    return lambda w: [f"results/{name}/data/{set}.h5" for set in (cases.SETS if case_named(name).models else ["mc"])]


REPORT = "report.html", "metrics.json"

for name in CONFIG.cases:
    target(f"results/{name}", *REPORT, more=model_files(name), default=name == "quick")
    target(f"results/{name}/data", more=data_sets(name))
    target(f"results/{name}/uq", *REPORT)

target("results/paper", *REPORT)
target("results/toy", *REPORT)
target("results/general", "general.safetensors", "metrics.json")
