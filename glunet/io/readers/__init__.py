"""Users' files of permeability. Each format is one module, imported when a file needs it."""

from glunet.io.readers.formats import SUFFIXES, open_stack
from glunet.io.readers.measurements import read_measurements
from glunet.io.readers.stack import Stack

__all__ = ["SUFFIXES", "Stack", "open_stack", "read_measurements"]
