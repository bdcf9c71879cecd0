"""One module for each method of uncertainty quantification. Each has `build(materials) -> Surrogate`."""
