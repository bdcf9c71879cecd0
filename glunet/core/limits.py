"""The most that glunet takes on. docs/settings.md lists these, and input beyond them is refused before any work."""

MIN_CELLS = 4  # a side
MAX_CELLS = 2048  # a side
MAX_NODES = 641 * 641
MAX_WELLS = 1000
MAX_FEATURES = 1000  # rivers, and as many drains
MAX_AREAS = 100  # of fixed head: each is kept as a map
MAX_PROBES = 1000
MAX_QUESTIONS = 100
MAX_TIMES = 9  # of a capture zone: each is a map for every field
MAX_MEASUREMENTS = 5000
MAX_REPEATED = 100_000_000  # values that the repeats N*value of one file stand for
MAX_SOLVES = 10_000_000  # of one data set
MAX_SURROGATE_SAMPLES = 10_000_000
MAX_PROBE_SAMPLES = 70_000_000  # probes × samples, which are kept: 24 bytes each
MAX_LEVELS = 1000  # quantiles, or thresholds of one quantity
MAX_SHARDS = 5000  # of one data set: each is a job
MAX_REPEATS = 100  # members of an ensemble, seeds of active learning, and sizes of a training set in `paper`
MAX_MODE_VALUES = 140_000_000  # terms × grid points: what a KLE can hold within 2 GB

SMALLEST_K, LARGEST_K = 1e-30, 1e30
MAX_CONTRAST = 1e14  # within one field
SMALLEST_MEAN, LARGEST_MEAN = -50, 30  # of ln K
