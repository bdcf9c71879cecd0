"""How far a network errs: methods, calibration, and the test for unfamiliar fields."""
