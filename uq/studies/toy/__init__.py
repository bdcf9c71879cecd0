"""Five kinds of error bar on a one-dimensional problem, where one can see what each does in a gap of the data."""
