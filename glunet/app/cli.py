"""The `glunet` command's options. Everything slow to import waits until a command needs it."""

import argparse
import os
import sys
from collections.abc import Sequence
from pathlib import Path

from glunet.core import defaults
from glunet.core.errors import reported
from glunet.datagen.solvers import AUTO, METHODS


def main(argv: Sequence[str] | None = None) -> int:
    arguments = list(sys.argv[1:] if argv is None else argv)
    try:
        with reported():
            if arguments[:1] == ["run"] and arguments[1:] not in ([], ["-h"], ["--help"]):
                from glunet.app.launch import run_workflow

                return run_workflow(arguments[1:])
            args = parser().parse_args(arguments)
            from glunet.app import commands

            commands.run(args)
            sys.stdout.flush()
    except BrokenPipeError:  # as under `| head -1`; Python would fail again when it flushes on leaving
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 141
    except KeyboardInterrupt:
        print("glunet: interrupted.", file=sys.stderr)
        return 130
    return 0


def parser() -> argparse.ArgumentParser:
    shared = argparse.ArgumentParser(add_help=False)
    add = shared.add_argument
    add("field", type=Path, metavar="FIELD", help="one field (y, x) or a stack (n, y, x) of K, or MODFLOW's mfsim.nam")
    add("-o", "--output", type=Path, required=True, metavar="OUT", help=".h5, .nc, .tif, or .vti, .vtu or .vtk")
    add("--log", action="store_true", help="the values are ln K")
    add("--at", choices=("nodes", "cells"), help="where the values sit (default: as is usual in the format)")
    add("--shape", type=shape, metavar="[NZ,]NY,NX", help="the shape of a flat list; each layer is one field")
    add("--key", metavar="NAME", help="the array, band, sheet, column or keyword to read, where a file has several")
    add("--rows", choices=("south", "north"), help="where the first row lies (default: as the file says, else south)")
    add("--transpose", action="store_true", help="the array is stored [x, y]")
    add("--fields", metavar="0,2-5", help="only these fields or layers, counted from 0")
    add("--problem", type=Path, metavar="FILE", help="YAML with a site's settings, or mfsim.nam (default: the paper's)")
    add("--plot", type=Path, metavar="FILE", help="draw the first field and its flow (.png, .pdf or .svg)")
    add("--report", type=Path, metavar="FILE", help="write the statistics of a stack (.html)")

    top = argparse.ArgumentParser(prog="glunet", description="Darcy flow through rock of uncertain permeability.")
    commands = top.add_subparsers(dest="command", required=True)

    add = commands.add_parser("solve", parents=[shared], help="mixed finite elements, or MODFLOW's scheme").add_argument
    add("--degree", type=int, choices=(1, 2, 3), default=2, help="of the elements (default: %(default)s)")
    add(
        "--solver",
        choices=(AUTO, *METHODS),
        default=AUTO,
        help="default: two-point for MODFLOW, else the fastest elements",
    )
    add("--refine", type=int, default=1, metavar="N", help="solve with each cell split into N by N (default: 1)")

    add = commands.add_parser("predict", parents=[shared], help="the surrogate, with error bars").add_argument
    add("--model", type=Path, metavar="FILE", help="from results/CASE/models (default: the general model)")
    add(
        "--tolerance",
        type=float,
        default=defaults.TOLERANCE,
        metavar="E",
        help="solve a field whose estimated velocity error is above this; inf never solves (default: %(default)s)",
    )
    add("--level", type=float, default=defaults.LEVEL, metavar="L", help="of the intervals (default: %(default)s)")
    add("--device", choices=("cpu", "cuda"), default="cpu", help="where the network runs (default: %(default)s)")

    add = commands.add_parser("run", help="the workflow, which writes results/ in this folder").add_argument
    add("target", metavar="TARGET", help="such as results/quick")
    add("options", nargs=argparse.REMAINDER, help="for Snakemake, such as --cores, --configfile or --profile")
    return top


def shape(text: str) -> tuple[int, ...]:
    parts = text.replace("x", ",").split(",")
    if len(parts) not in (2, 3) or not all(part.strip().isdecimal() and int(part) for part in parts):
        raise argparse.ArgumentTypeError(f"{text!r} is not NY,NX or NZ,NY,NX, such as 220,60")
    return tuple(map(int, parts))
