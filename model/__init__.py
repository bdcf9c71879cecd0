"""Networks, the G-GLN, the training loop and checkpoints."""
