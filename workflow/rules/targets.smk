"""Folders as targets. Each is a rule of that name, since a directory() output would delete what users keep there."""


def target(folder, *files, default=False):
    for name in (folder, f"{folder}/"):

        rule:
            name:
                name
            input:
                [f"{folder}/{file}" for file in files],
            default_target: default and name == folder
            localrule: True


REPORT = "report.html", "metrics.json"

for name, each in CASES.items():
    models = [f"models/{model}.safetensors" for model in each.settings["models"] if plan.learns(model)]
    target(f"results/{name}", *REPORT, *models, default=name == "quick")
    target(f"results/{name}/data", *(f"{set}.h5" for set in plan.SETS))
    target(f"results/{name}/uq", *REPORT)

target("results/paper", *REPORT)
target("results/toy", *REPORT)
target("results/general", "general.safetensors", "metrics.json")
