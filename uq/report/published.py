"""The figures that others have published, to set beside ours."""

MOMENTS = "mean_p", "var_p", "mean_ux", "var_ux", "mean_uy", "var_uy"

# Mendu and Chakraborty, arXiv 2111.05123. Table 2, in the order of MOMENTS, and Table 1.
TABLE_2 = {
    "kle50": (0.99, 0.81, 0.99, 0.97, 0.99, 0.98),
    "kle500": (0.99, 0.76, 0.99, 0.97, 0.98, 0.97),
    "kle4225": (0.98, 0.84, 0.99, 0.94, 0.99, 0.94),
}
TABLE_1 = {"encoder": 18_564, "uq": 37_320, "bottleneck": 55_552, "decoder": 47_915}
R2 = 0.90  # the paper claims more than this for each case

# Zhu and Zabaras, arXiv 1801.06879: DenseED's R² with 512 samples, on their own data.
DENSED_R2 = {"kle500": 0.976, "kle4225": 0.963}
