"""Where torch computes. A GPU counts only if a kernel runs on it: torch also lists cards that it has no code for."""

import warnings

import torch

from glunet.core.errors import InputError


def named(name: str) -> torch.device:
    if name not in ("cpu", "cuda"):
        raise InputError(f"device: {name!r} is neither cpu nor cuda.")
    if name == "cuda":
        if failure := _cuda_failure():
            raise InputError(f"device: there is no usable GPU ({failure}). Use cpu.")
        torch.backends.cudnn.allow_tf32 = False  # its rounding would show beside errors of a few parts in a thousand
    return torch.device(name)


def fastest() -> torch.device:
    return named("cpu" if _cuda_failure() else "cuda")


def _cuda_failure() -> str | None:
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # torch warns at length of an old card or driver
        if not torch.cuda.is_available():
            return "torch finds none"
        try:
            # Torch's own kernels, cuDNN's and cuBLAS's drop old cards in different releases.
            ones = torch.ones(1, 1, 2, 2, device="cuda")
            torch.nn.functional.conv2d(ones @ ones, ones).item()
        except Exception as error:  # its type depends on the build and the driver
            return str(error).partition("\n")[0] or type(error).__name__
    return None
