"""The command, the API, workers and environments. Nothing imports this layer."""
