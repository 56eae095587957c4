import os

import pytest

os.environ.setdefault("OMP_WAIT_POLICY", "passive")  # threads that spin crawl when other tests share their cores
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")


@pytest.fixture(autouse=True)
def built_library():
    if "TW_LIBRARY" not in os.environ:
        pytest.skip("TW_LIBRARY does not name a built library")
