"""Users' files of permeability. Each format is one module, imported when a file needs it."""
