"""MODFLOW 6 models: `model.read` gives their settings and K, and `files.included` lists their files."""
