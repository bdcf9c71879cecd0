"""MODFLOW 6 models: `model.read` gives their settings and K, and `files.named` lists their files."""
