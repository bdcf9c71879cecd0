"""The `glunet` command. Everything slow to import waits until a command needs it."""

import argparse
import sys
from collections.abc import Sequence
from contextlib import AbstractContextManager, ExitStack
from pathlib import Path

from glunet.core import defaults
from glunet.core.errors import reported


def main(argv: Sequence[str] | None = None) -> int:
    arguments = list(sys.argv[1:] if argv is None else argv)
    try:
        with reported():
            if arguments[:1] == ["run"] and arguments[1:] not in ([], ["-h"], ["--help"]):
                from glunet.app.environments import run_workflow

                return run_workflow(arguments[1:])
            answer(parser().parse_args(arguments))
    except KeyboardInterrupt:
        return 130
    return 0


def parser() -> argparse.ArgumentParser:
    shared = argparse.ArgumentParser(add_help=False)
    add = shared.add_argument
    add("field", type=Path, metavar="FIELD", help="one field (y, x) or a stack (n, y, x) of permeability K")
    add("-o", "--output", type=Path, required=True, metavar="OUT", help=".h5, or .vti, .vtu or .vtk for ParaView")
    add("--log", action="store_true", help="the values are ln K")
    add("--at", choices=("nodes", "cells"), help="where the values sit (cells for Eclipse and GSLIB files, else nodes)")
    add("--shape", type=shape, metavar="[NZ,]NY,NX", help="the shape of a flat list; each layer is one field")
    add("--key", metavar="NAME", help="the array, column or keyword to read, where a file has several")
    add("--problem", type=Path, metavar="FILE", help="YAML with domain, wells and boundaries (default: the paper's)")
    add("--plot", type=Path, metavar="FILE", help="draw the first field and its flow (.png, .pdf or .svg)")
    add("--report", type=Path, metavar="FILE", help="write the statistics of a stack (.html)")

    top = argparse.ArgumentParser(prog="glunet", description="Darcy flow through rock of uncertain permeability.")
    commands = top.add_subparsers(dest="command", required=True)
    add = commands.add_parser("solve", parents=[shared], help="mixed finite elements").add_argument
    add("--degree", type=int, choices=(1, 2, 3), default=2, help="of the elements (default: %(default)s)")
    add("--solver", choices=("stream", "saddle"), default="stream", help="saddle is the slower reference")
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
    add = commands.add_parser("run", help="the workflow, which writes results/ in this folder").add_argument
    add("target", metavar="TARGET", help="such as results/quick")
    add("options", nargs=argparse.REMAINDER, help="for Snakemake, such as --cores, --configfile or --profile")
    return top


def shape(text: str) -> tuple[int, ...]:
    parts = text.replace("x", ",").split(",")
    if len(parts) not in (2, 3) or not all(part.strip().isdecimal() and int(part) for part in parts):
        raise argparse.ArgumentTypeError(f"{text!r} is not NY,NX or NZ,NY,NX, such as 220,60")
    return tuple(map(int, parts))


def answer(args: argparse.Namespace) -> None:
    """`solve` and `predict`."""
    from glunet.app import batches as answers
    from glunet.app import outputs
    from glunet.core import config as settings
    from glunet.core import progress
    from glunet.io.permeability import open_fields

    written = {"-o": args.output, "--plot": args.plot, "--report": args.report}
    outputs.check_paths(written, [args.field, args.problem, getattr(args, "model", None)])
    config = settings.read_problem(args.problem)
    with ExitStack() as stack:
        fields = stack.enter_context(open_fields(args.field, config, args.log, args.at, args.shape, args.key))
        if args.command == "solve":
            made_with = {"method": args.solver, "degree": args.degree}
            batches = answers.solved(fields, args.solver, args.degree)
        else:
            made_with = {"model": str(args.model or "general"), "tolerance": str(args.tolerance), "level": args.level}
            batches = answers.predicted(fields, args.model, args.tolerance, args.level)

        # Entered last, the data are finished first, and so are kept even if a page or picture cannot be written.
        sinks: list[AbstractContextManager] = [outputs.plot(args.plot, fields)] if args.plot else []
        if args.report:
            sinks.append(outputs.report(args.report, fields, settings.monte_carlo(config, fields.problem)))
        sinks.append(outputs.data(args.output, fields, {"command": args.command, "log": args.log, **made_with}))
        writers = [stack.enter_context(sink) for sink in sinks]

        start, bar = 0, stack.enter_context(progress.bar(len(fields), args.command))
        flagged: dict[str, list[int]] = {"solved": [], "unfamiliar": []}
        for batch in batches:
            for write in writers:
                write(start, batch)
            for name in flagged.keys() & batch.keys():
                flagged[name] += (start + batch[name].nonzero()[0]).tolist()
            start += len(batch["input"])
            bar.update(len(batch["input"]))

    ny, nx = fields.problem.grid.field_shape
    print(f"{args.output}: {len(fields):,} field{'s' * (len(fields) > 1)} of {ny}×{nx} {fields.problem.grid.at}.")
    if args.command == "predict":
        unfamiliar = flagged["unfamiliar"]
        if not answers.load(args.model).knows(fields.problem):
            print("The model was trained on another problem or grid. To answer that one, give its case as --problem.")
        if inexact := sorted(set(flagged["solved"]) - set(unfamiliar)):
            print(
                f"Solved by finite elements, since the estimated error is above {args.tolerance:g}: {listed(inexact)}."
            )
        if unfamiliar:
            outcome = "Solved by finite elements, since" if flagged["solved"] else "Not to be trusted, since"
            print(f"{outcome} unlike the training data: {listed(unfamiliar)}.")


def listed(indices: list[int], most: int = 20) -> str:
    more = f" and {len(indices) - most:,} more (see `solved` in the output)" if len(indices) > most else ""
    return f"field{'s' * (len(indices) > 1)} {', '.join(map(str, indices[:most]))}{more}"
