"""Random MODFLOW 6 models, written by FloPy, and what mf6 itself makes of a model."""

import subprocess
from collections import Counter, defaultdict
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import flopy
import numpy as np
from scipy import ndimage

NO_HEAD = 1e30  # in inactive cells, and its negative in dry ones
RESERVED = "recharge", "pressure", "log_K"


def random_model(folder, seed, shape=None, unconfined=None):
    """Its mfsim.nam. `unconfined` is False, True or "mixed", which seeds 0, 1 and 2 take in turn.

    Even seeds give K22 as an array, and odd ones as a ratio, which is uniform for seeds 1, 5, 9 and so on.
    """
    rng = np.random.default_rng(seed)
    nrow, ncol = shape = shape or (int(rng.integers(9, 13)), int(rng.integers(14, 18)))
    delr, delc = round(rng.uniform(40, 60), 1), round(rng.uniform(25, 35), 1)
    unconfined = (False, True, "mixed")[seed % 3] if unconfined is None else unconfined
    active, K = _outline(rng, shape), 5 * np.exp(0.7 * _smooth(rng, shape))

    # The heads lie near 25: above the top in one corner, and far above every bottom.
    top = 25 + np.linspace(-3, 4, ncol) + np.linspace(2, -2, nrow)[:, None] + 0.4 * _smooth(rng, shape)
    bottom = 4 + np.tanh(_smooth(rng, shape)) * 3
    ratio = rng.uniform(0.3, 0.7) if seed % 4 == 1 else rng.uniform(0.3, 1.5, shape)

    simulation = flopy.mf6.MFSimulation(sim_ws=folder, verbosity_level=0)
    simulation.simulation_data.float_precision, simulation.simulation_data.float_characters = 16, 24
    flopy.mf6.ModflowTdis(simulation, time_units="days")
    flopy.mf6.ModflowIms(
        simulation,
        outer_dvclose=1e-10,
        outer_maximum=500,
        inner_dvclose=1e-11,
        inner_maximum=1000,
        rcloserecord=[1e-8, "strict"],
    )
    model = flopy.mf6.ModflowGwf(simulation, modelname="site", save_flows=True)
    flopy.mf6.ModflowGwfdis(
        model,
        length_units="meters",
        xorigin=512000 + float(rng.integers(1000)),
        yorigin=5634000 + float(rng.integers(1000)),
        nrow=nrow,
        ncol=ncol,
        delr=delr,
        delc=delc,
        top=top,
        botm=bottom[None],
        idomain=active[None].astype(int),
    )
    flopy.mf6.ModflowGwfnpf(
        model,
        icelltype=rng.integers(2, size=(1, *shape)) if unconfined == "mixed" else int(unconfined),
        k=K[None],
        k22=(ratio * (np.ones(shape) if seed % 2 else K))[None],
        k22overk=bool(seed % 2),
    )
    flopy.mf6.ModflowGwfic(model, strt=26.0)
    flopy.mf6.ModflowGwfoc(
        model,
        head_filerecord="site.hds",
        budget_filerecord="site.cbc",
        saverecord=[("head", "all"), ("budget", "all")],
    )
    _add_boundaries(model, rng, active, rate=40 / (active.sum() * delr * delc))
    simulation.write_simulation(silent=True)
    return Path(folder) / "mfsim.nam"


def _smooth(rng, shape):
    noise = ndimage.gaussian_filter(rng.standard_normal(shape), 1)
    return (noise - noise.mean()) / noise.std()


def _outline(rng, shape):
    """All but the north-east corner, and holes that touch neither a side nor each other."""
    active = np.ones(shape, bool)
    holes = active[2:-1:3, 2:-1:3]
    holes[...] = rng.random(holes.shape) > 0.3
    active[: shape[0] // 4, -(shape[1] // 4) :] = False
    parts, _ = ndimage.label(active)
    return parts == parts[-1, 0]


def _add_boundaries(model, rng, active, rate):
    """Cells are drawn with replacement, so packages overlap. The last of each kind lies in a CHD cell."""
    (nrow, ncol), uniform = active.shape, rng.uniform
    west = [(0, row, 0) for row in range(nrow // 2)]
    lake = [(0, nrow - 1, column) for column in (ncol - 2, ncol - 1)]
    free = [cell for row, column in np.argwhere(active).tolist() if (cell := (0, row, column)) not in west + lake]

    def cells(count):
        return [free[i] for i in rng.integers(len(free), size=count)] + west[:1]

    def reach(cell, stage, depth, name):
        return cell, stage, uniform(2, 10), stage - depth, name

    chd = [(cell, uniform(25.5, 26), None) for cell in west] + [(cell, uniform(23.5, 24), "Lake") for cell in lake]
    wel = zip(cells(4), uniform(5, 20, 5) * [-2, -1, 1, -1, -1], ["Supply", "Supply", None, None, None], strict=True)
    riv = [reach(cell, uniform(24.5, 26), 4, "Brook") for cell in cells(4)]
    riv += [reach(riv[0][0], 25.2, 3, None)] + [reach(cell, uniform(30, 31), 0.5, None) for cell in cells(2)]  # perched
    drn = [(cell, uniform(22, 23), uniform(1, 4)) for cell in cells(3)] + [(cell, 31.0, 5.0) for cell in cells(2)]
    ghb = [(cell, uniform(24, 27), uniform(2, 10), "Hills" if i % 2 else None) for i, cell in enumerate(cells(4))]
    rch = [(cell, rate * uniform(1, 3)) for cell in cells(3)]

    flopy.mf6.ModflowGwfchd(model, stress_period_data=chd, boundnames=True, pname="chd")
    flopy.mf6.ModflowGwfwel(model, stress_period_data=list(wel), boundnames=True, pname="wel")
    flopy.mf6.ModflowGwfriv(model, stress_period_data=riv, boundnames=True, pname="riv")
    flopy.mf6.ModflowGwfdrn(model, stress_period_data=drn, pname="Ditches")
    flopy.mf6.ModflowGwfghb(model, stress_period_data=ghb, boundnames=True, pname="ghb")
    flopy.mf6.ModflowGwfrcha(model, recharge=rate * uniform(0.5, 1.5, active.shape), pname="rain")
    flopy.mf6.ModflowGwfrch(model, stress_period_data=rch, pname="ponds")


def run(mfsim):
    """Run mf6 in the model's folder. Its OC package must save the heads and the budget, as *.hds and *.cbc."""
    folder = Path(mfsim).parent
    done = subprocess.run(["mf6"], cwd=folder, capture_output=True, text=True, errors="replace", check=False)
    converged = "Normal termination" in done.stdout
    if not converged and "convergence failure" not in done.stdout.lower():
        raise RuntimeError(f"mf6 rejects the model: {done.stdout[-1500:]}{done.stderr[:500]}")
    with flopy.utils.HeadFile(next(folder.glob("*.hds")), precision="double") as file:
        heads = file.get_data()[0, ::-1]
    return Result(folder, np.where(abs(heads) < NO_HEAD, heads, np.nan), bool((heads == -NO_HEAD).any()), converged)


@dataclass
class Result:
    folder: Path
    heads: np.ndarray  # row 0 is south
    dry: bool
    converged: bool

    @cached_property
    def budget(self):
        """The net inflow by name. That of a CHD cell includes what it passes to CHD cells beside it."""
        flows = defaultdict(float)
        with flopy.utils.CellBudgetFile(next(self.folder.glob("*.cbc")), precision="double") as file:
            for kind, title, known_as, boundnames in self._packages():
                for entry in file.get_data(paknam2=known_as.ljust(16))[-1]:  # FloPy takes any name that contains it
                    i = entry["node2"] - 1
                    name = boundnames.get(i, f"{title}-{i}" if kind == "wel" else title)
                    flows["recharge" if kind == "rch" else name.lower(), kind] += float(entry["q"])
        uses = Counter([name for name, _ in flows] + [name.lower() for name in RESERVED])
        return {
            name if uses[name] == 1 or kind == "rch" else f"{name} ({kind})": flow
            for (name, kind), flow in flows.items()
        }

    def _packages(self):
        """Of each boundary package: its type, its name here and in mf6, and its boundnames by index."""
        simulation = flopy.mf6.MFSimulation.load(sim_ws=self.folder, verbosity_level=0)
        model = next(model for model in simulation.model_dict.values() if model.model_type.startswith("gwf"))
        listing = (self.folder / model.model_nam_file).read_text().lower().split("begin packages")[1]
        lines = [line.split("#")[0].split() for line in listing.splitlines()]
        for kind in "chd", "wel", "riv", "drn", "ghb", "rch":
            listed = [words for words in lines if words[:1] == [f"{kind}6"]]
            for number, (_, filename, *given) in enumerate(listed, 1):
                known_as = given[0] if given else f"{kind}-{number}"
                package = next(each for each in model.packagelist if each.filename.lower() == filename)
                named = kind != "rch" and package.boundnames.get_data()
                column = package.stress_period_data.get_data(0)["boundname"] if named else []
                boundnames = {i: name for i, name in enumerate(column) if name and isinstance(name, str)}
                yield kind, known_as if given or len(listed) > 1 else kind, known_as, boundnames
