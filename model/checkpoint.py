"""Model files: safetensors, with all that is needed to use the weights as JSON in the metadata. Nothing is pickled."""

import json
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

import safetensors.torch
from safetensors import SafetensorError, safe_open
from torch import Tensor

from glunet.core.errors import InputError
from glunet.core.potential import NARROW
from glunet.core.problem import Problem
from glunet.io import files
from glunet.model.catalogue import NETWORKS
from glunet.model.networks.network import Network

FORMAT_VERSION = 2

# The data of release 0.1.0 resolved neither a narrow well, nor a steep ln K on nodes.
UNRESOLVED = {"narrowest_well": NARROW, "steepest_rise": 3.5}

Parts = dict[str, dict[str, Tensor]]


def save(path: Path, parts: Parts, description: Mapping[str, Any]) -> None:
    """`parts` holds named state dictionaries, such as the network's and the error head's."""
    tensors = {f"{part}/{key}": t.cpu().contiguous() for part, state in parts.items() for key, t in state.items()}
    metadata = {"format_version": str(FORMAT_VERSION), "glunet": json.dumps(description)}
    with files.atomic(path) as scratch:
        scratch.write_bytes(safetensors.torch.save(tensors, metadata))


def load(path: Path) -> tuple[Parts, dict[str, Any]]:
    parts: Parts = {}
    try:
        with safe_open(path, "pt") as file:
            metadata = file.metadata() or {}
            if "glunet" not in metadata:
                raise InputError(f"{path} is not a glunet model. Use a file from results/CASE/models.")
            version = int(metadata["format_version"])
            files.check_version(path, version, FORMAT_VERSION)
            for name in file.keys():  # noqa: SIM118  (not a dictionary)
                part, key = name.split("/", 1)
                parts.setdefault(part, {})[key] = file.get_tensor(name)
    except SafetensorError as error:
        raise files.damaged(path, f"not a whole safetensors file: {error}") from error
    description = json.loads(metadata["glunet"])
    if version == 1:
        description |= UNRESOLVED
    return parts, description


def narrowest_well(problems: Iterable[Problem]) -> float:
    """Its width in cells, or NARROW if none is narrower. A model states this of the problems that it has learnt."""
    widths = (well.width_in_cells(problem.grid) for problem in problems for well in problem.wells if well.rate)
    return min([NARROW, *widths])


def restore(parts: Parts, description: Mapping[str, Any]) -> Network:
    network = NETWORKS[description["model"]].load()(**description["options"])
    network.load_state_dict(parts["network"])
    if not network.grid_independent and description["problem"]:
        network.tied_to = Problem.from_config(description["problem"])
    return network.eval()


def load_network(path: Path) -> Network:
    return restore(*load(path))
