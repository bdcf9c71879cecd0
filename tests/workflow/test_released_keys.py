"""A case's results keep the keys that they had in release 0.1.0, since users' scripts read them."""

import json
from pathlib import Path

import h5py

RELEASE = Path(__file__).parents[1] / "released/0.1.0"
# The keys under these are a case's own: its probes, thresholds and stages.
NAMED_BY_THE_CASE = "quantities", "exceedance", "stages"


def keys(tree, above=()):
    """The path to each key, with * for a name that a case chooses."""
    for key, value in tree.items() if isinstance(tree, dict) else ():
        path = *above, "*" if above and above[-1] in NAMED_BY_THE_CASE else key
        yield path
        if path != ("settings", key):  # what lies deeper is as the user wrote it
            yield from keys(value, path)


def test_metrics_keep_their_keys(everything):
    then = json.loads((RELEASE / "metrics.json").read_text())
    now = json.loads((everything.path / "results/kle500/metrics.json").read_text())
    then["models"] = {name: then["models"][name] for name in now["models"]}
    assert not set(keys(then)) - set(keys(now))
    assert {"pressure drop"} < now["monte_carlo"]["quantities"].keys()


def test_the_maps_keep_their_names_and_axes(everything):
    with (
        h5py.File(RELEASE / "monte_carlo.h5", locking=False) as then,
        h5py.File(everything.path / "results/kle500/monte_carlo.h5") as now,
    ):
        assert set(then.attrs) <= set(now.attrs) and set(then) <= set(now)
        nx, ny = everything.config["cases"]["kle500"]["domain"]["cells"]
        for name in "mean", "mean_half_width", "variance", "variance_half_width":
            assert now[name].shape == (3, ny + 1, nx + 1)
