"""What is read or cannot change the heads. All else is refused, so a keyword of a later MODFLOW is too."""

from collections.abc import Collection

from glunet.core.errors import InputError

# The values of an entry, after its cell.
COLUMNS = {
    "CHD": ("head",),
    "WEL": ("q",),
    "RCH": ("recharge",),
    "RIV": ("stage", "cond", "rbot"),
    "DRN": ("elev", "cond"),
    "GHB": ("bhead", "cond"),
}
REQUIRED, UNREAD = ("DIS", "NPF", "IC"), ("OC", "OBS")
PACKAGES = *REQUIRED, "STO", *COLUMNS, *UNREAD
MODELS = "GWF", "GWT", "GWE", "PRT"
EXCHANGES = "GWF6-GWT", "GWF6-GWE", "GWF6-PRT", "GWT6-GWT", "GWE6-GWE"

BLOCKS = {
    "SIM": ("OPTIONS", "TIMING", "MODELS", "EXCHANGES", "SOLUTIONGROUP"),
    "TDIS": ("OPTIONS", "DIMENSIONS", "PERIODDATA"),
    "GWF": ("OPTIONS", "PACKAGES"),
    "DIS": ("OPTIONS", "DIMENSIONS", "GRIDDATA"),
    "NPF": ("OPTIONS", "GRIDDATA"),
    "IC": ("OPTIONS", "GRIDDATA"),
    "STO": ("OPTIONS", "GRIDDATA", "PERIOD"),
} | dict.fromkeys(COLUMNS, ("OPTIONS", "DIMENSIONS", "PERIOD"))

OUTPUT = {"PRINT_INPUT", "PRINT_FLOWS", "SAVE_FLOWS", "EXPORT_ARRAY_ASCII", "EXPORT_ARRAY_NETCDF", "OBS6"}
BOUNDARY = {"AUXILIARY", "AUXMULTNAME", "BOUNDNAMES", "MOVER"}  # MOVER does nothing without an MVR package
VERTICAL = {"VARIABLECV", "PERCHED", "K33OVERK"}  # these act between layers
OPTIONS = {
    "SIM": {"CONTINUE", "NOCHECK", "MEMORY_PRINT_OPTION", "PROFILE_OPTION", "MAXERRORS", "HPC6"},
    "TDIS": {"TIME_UNITS", "START_DATE_TIME", "ATS6"},
    "GWF": {"LIST", "NEWTON", "NETCDF_MESH2D", "NETCDF_STRUCTURED"},
    "DIS": {"LENGTH_UNITS", "XORIGIN", "YORIGIN", "ANGROT", "CRS", "NOGRB", "GRB6", "NCF6"},
    "NPF": {"K22OVERK", "THICKSTRT", "SAVE_SPECIFIC_DISCHARGE", "SAVE_SATURATION"} | VERTICAL,
    "IC": set(),
    "STO": {"STORAGECOEFFICIENT", "SS_CONFINED_ONLY", "TVS6"},
    **dict.fromkeys(COLUMNS, BOUNDARY),
    "RCH": BOUNDARY | {"READASARRAYS", "FIXED_CELL"},
}

# The arrays that a package must have, and those that it may.
ARRAYS = {
    "DIS": (("DELR", "DELC", "TOP", "BOTM"), ("IDOMAIN",)),
    "NPF": (("ICELLTYPE", "K"), ("K22", "K33", "ANGLE1", "ANGLE2", "ANGLE3", "WETDRY")),
    "IC": (("STRT",), ()),
}

REMEDIES = {
    "DISV DISU": "Put the model on an even DIS grid.",
    "TS TAS": "Write the values of the time series into the PERIOD block.",
    "CHDG WELG RIVG DRNG GHBG READARRAYGRID": "Give the boundary as a list of cells.",
    "NETCDF": "Give the arrays in MODFLOW's own files.",
    "MAW": "Replace it by WEL.",
    "SFR": "Replace it by RIV.",
    "LAK": "Replace it by GHB or CHD.",
    "UZF EVT": "Replace it by a net rate in RCH.",
    "HFB": "Replace it by cells of low K.",
}


def check(kind: str, name: str, allowed: Collection[str]) -> None:
    if name not in allowed:
        remedies = (remedy for names, remedy in REMEDIES.items() if name.removesuffix("6") in names.split())
        remedy = next(remedies, "Remove it, if the model can do without.")
        raise InputError(f"the {kind} {name[:40]} is not supported, and may change the heads. {remedy}")
