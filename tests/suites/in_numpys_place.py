"""A pytest plugin under which NumPy's tests, or opt_einsum's, run on Tilewright."""

import numpy as np
from opt_einsum.backends import dispatch

import tilewright as tw


def pytest_configure(config):
    if any(argument.startswith("numpy") for argument in config.args):
        np.einsum = tw.einsum
    else:  # its tests keep numpy.einsum, to compare with
        for name in ("einsum", "tensordot", "transpose"):
            dispatch._cached_funcs[name, "numpy"] = getattr(tw, name)
