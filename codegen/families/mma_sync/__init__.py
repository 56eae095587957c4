"""NVIDIA contractions that gather their tiles with cp.async, and multiply them with mma.sync or with plain FMAs."""
