"""Stages that only wire together parts of layers which may not import each other."""
