"""What CI has no time for runs only with TW_SLOW_TESTS=1."""

import os

import pytest

RUNS_SLOW_TESTS = bool(os.environ.get("TW_SLOW_TESTS"))
slow = pytest.mark.skipif(not RUNS_SLOW_TESTS, reason="too slow for CI; set TW_SLOW_TESTS=1")
