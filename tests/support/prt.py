"""MODFLOW 6's own particle tracking, PRT, on the saved flows of a model with one layer. Row 0 is the south."""

import subprocess
from pathlib import Path

import flopy
import numpy as np

IN_STOP_ZONE = 6  # a particle's status


def mf6(folder):
    subprocess.run(["mf6"], cwd=folder, capture_output=True, check=True)


def write(mfsim, name, porosity, points, stops):
    """Solve the flow, and give the subfolder `name` with a run of PRT alone. That writes only where particles end.

    Particles start at local `points`, pass weak sinks, and end on entering a cell of the mask `stops`.
    """
    folder = Path(mfsim).parent
    flow = flopy.mf6.MFSimulation.load(sim_ws=folder, verbosity_level=0)
    flow.simulation_data.float_precision, flow.simulation_data.float_characters = 16, 24
    gwf = flow.get_model()
    gwf.name_file.save_flows = gwf.npf.save_saturation = gwf.npf.save_specific_discharge = True
    gwf.remove_package("oc")
    saved = [("head", "all"), ("budget", "all")]
    flopy.mf6.ModflowGwfoc(gwf, head_filerecord="flow.hds", budget_filerecord="flow.cbc", saverecord=saved)
    flow.write_simulation(silent=True)
    mf6(folder)

    simulation = flopy.mf6.MFSimulation(sim_ws=folder / name, verbosity_level=0)
    simulation.simulation_data.float_precision, simulation.simulation_data.float_characters = 16, 24
    flopy.mf6.ModflowTdis(simulation)
    model = flopy.mf6.ModflowPrt(simulation, modelname="paths")
    simulation.register_solution_package(flopy.mf6.ModflowEms(simulation), [model.name])
    (nrow, ncol), dis = stops.shape, gwf.dis
    hx, hy = dis.delr.array[0], dis.delc.array[0]

    def binary(stem, values):  # which mf6 reads the fastest
        return {"filename": f"{stem}.bin", "binary": True, "data": values}

    flopy.mf6.ModflowPrtdis(
        model,
        nrow=nrow,
        ncol=ncol,
        delr=hx,
        delc=hy,
        top=binary("top", dis.top.array),
        botm=binary("botm", dis.botm.array),
        idomain=dis.idomain.array,
        nogrb=True,
    )
    flopy.mf6.ModflowPrtmip(
        model,
        porosity=binary("porosity", np.broadcast_to(porosity, stops.shape)[None, ::-1].copy()),
        izone=binary("izone", stops[None, ::-1].astype(np.int32)),
    )
    starts = [(i, (0, nrow - 1 - int(y / hy), int(x / hx)), x, y, 0.5) for i, (x, y) in enumerate(points)]
    flopy.mf6.ModflowPrtprp(
        model,
        local_z=True,
        extend_tracking=True,
        istopzone=1,
        coordinate_check_method="none",
        nreleasepts=len(starts),
        packagedata=starts,
        perioddata={0: ["first"]},
    )
    flopy.mf6.ModflowPrtoc(model, track_filerecord="paths.trk", track_terminate=True)
    flopy.mf6.ModflowPrtfmi(model, packagedata=[("gwfhead", "../flow.hds"), ("gwfbudget", "../flow.cbc")])
    simulation.write_simulation(silent=True)
    return folder / name


def ends(folder, shape):
    """After `mf6(folder)`: the time at which each particle entered one of the stops or else ∞, its row and column."""
    names, types = (line.split(",") for line in (folder / "paths.trk.hdr").read_text().split())
    records = np.sort(np.fromfile(folder / "paths.trk", list(zip(names, types, strict=True))), order="irpt")
    row, column = np.divmod(records["icell"] - 1, shape[1])
    return np.where(records["istatus"] == IN_STOP_ZONE, records["t"], np.inf), shape[0] - 1 - row, column
