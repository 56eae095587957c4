import os

import pytest


@pytest.fixture(autouse=True)
def built_library():
    if "TW_LIBRARY" not in os.environ:
        pytest.skip("TW_LIBRARY does not name a built library")
