"""`glunet solve` and `glunet predict`: from the parsed options to files, and a few lines on what was done."""

from argparse import Namespace
from collections.abc import Mapping, Sequence
from contextlib import ExitStack, closing
from dataclasses import asdict
from itertools import compress
from typing import Any

from glunet.app import batches, outputs
from glunet.core import config, defaults, progress, questions
from glunet.core.settings import FileSettings, SolverSettings
from glunet.io import site_files
from glunet.io.permeability import Fields, open_fields

Flagged = dict[str, list[int]]  # the numbers in their file of the fields for which each flag is set


def run(args: Namespace) -> None:
    written = {"-o": args.output, "--plot": args.plot, "--report": args.report}
    case = config.read_problem(args.problem)
    read = [part for path in (args.field, *site_files.of(case).values()) for part in site_files.with_parts(path)]
    outputs.check_paths(written, [*read, args.problem, getattr(args, "model", None)])
    with open_fields(args.field, case, _reading(args), args.at) as fields:
        print(fields.describe(), flush=True)
        COMMANDS[args.command](args, fields, case)


def solve(args: Namespace, fields: Fields, case: Mapping[str, Any]) -> None:
    settings = SolverSettings(args.solver, args.degree, args.refine)
    asked = questions.read(case) if args.report else []
    _write(batches.solved(fields, settings, asked=asked), args, fields, case, asdict(settings), asked, settings)


def predict(args: Namespace, fields: Fields, case: Mapping[str, Any]) -> None:
    model = args.model or defaults.MODEL
    results = batches.predicted(fields, model, args.tolerance, args.level, args.device)
    settings = {"model": str(args.model or "general"), "tolerance": str(args.tolerance), "level": args.level}
    flagged = _write(results, args, fields, case, settings)

    predictor = batches.load(model, args.device)
    if ignored := predictor.ignored(fields.problem):
        print(f"Solved, and not predicted, since the network does not model {ignored}.")
        return
    if not predictor.knows(fields.problem):
        print(
            "The model was trained on another problem or grid, or on wider wells. "
            "To answer a case's own problem, give that case as --problem."
        )
    if inexact := sorted(set(flagged["solved"]) - set(flagged["unfamiliar"])):
        print(f"Solved by finite elements, since the estimated error is above {args.tolerance:g}: {_listed(inexact)}.")
    if flagged["unfamiliar"]:
        outcome = "Solved by finite elements" if flagged["solved"] else "Not to be trusted"
        print(f"{outcome}, since unlike the training data: {_listed(flagged['unfamiliar'])}.")


COMMANDS = {"solve": solve, "predict": predict}


def _reading(args: Namespace) -> FileSettings:
    return FileSettings(args.log, args.key, args.shape, args.rows, args.transpose, args.fields)


def _write(
    results: batches.Batches,
    args: Namespace,
    fields: Fields,
    case: Mapping[str, Any],
    settings: Mapping[str, Any],
    asked: Sequence[questions.Question] = (),
    solver: SolverSettings = SolverSettings(),
) -> Flagged:
    """Pass each batch to every file that was asked for."""
    flagged: Flagged = {"solved": [], "unfamiliar": [], "dry": []}
    report = None
    if args.report:
        from glunet.app.report import Report  # Matplotlib is slow to load

        report = Report(args.report, fields, case, asked, solver)
    # Entered last, the data are finished first, and so are kept even if a picture cannot be written.
    plots = [outputs.plot(args.plot, fields)] if args.plot else []
    data = outputs.data(args.output, fields, {"command": args.command, **asdict(_reading(args)), **settings})
    with ExitStack() as stack:
        writers = [stack.enter_context(sink) for sink in (*plots, data)]
        bar = stack.enter_context(progress.bar(len(fields), args.command))
        start = 0
        for batch in stack.enter_context(closing(results)):
            values = batch.pop(batches.ANSWERS, {})
            for write in writers:
                write(start, batch)
            if report:
                report.add(start, batch, values)
            for name in flagged.keys() & batch.keys():
                flagged[name] += compress(fields.source.numbers[start : start + len(batch[name])], batch[name])
            start += len(batch["input"])
            bar.update(len(batch["input"]))

    grid = fields.problem.grid
    ny, nx = grid.field_shape
    print(f"{args.output}: {len(fields):,} {_noun(len(fields))} of {ny}×{nx} {grid.at}.")
    if dry := flagged["dry"]:
        print(f"Ran dry, with no steady flow at these rates and NaN in the output: {_listed(dry, 'dry')}.")
    if case.get("questions") and not asked:
        print("The problem's questions are not answered here: `glunet solve --report FILE.html` does that.")
    if report:
        report.write()
        print(*report.page.leads, f"Report: {args.report}", sep="\n")
    return flagged


def _listed(indices: list[int], flag: str = "solved", most: int = 20) -> str:
    text = f"{_noun(len(indices))} {', '.join(map(str, indices[:most]))}"
    if len(indices) > most:
        text += f" and {len(indices) - most:,} more (see `{flag}` in the output)"
    return text


def _noun(count: int) -> str:
    return "field" if count == 1 else "fields"
