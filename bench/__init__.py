"""Races Tilewright against other libraries. docs/benchmarks.md gives the commands and the method."""

import importlib.util
import os
import sys
from pathlib import Path

_CHECKOUT = Path(__file__).resolve().parent.parent

if importlib.util.find_spec("tilewright") is None:
    sys.path.append(str(_CHECKOUT / "python"))
    if (_built := _CHECKOUT / "build" / "libtilewright.so").exists():
        os.environ.setdefault("TW_LIBRARY", str(_built))
