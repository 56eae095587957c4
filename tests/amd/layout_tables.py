"""The tables of AMD's Matrix Instruction Calculator, which are not shipped. TW_MMA_LAYOUTS names their folder."""

import csv
import os
from pathlib import Path

import pytest

TABLES = Path(os.environ.get("TW_MMA_LAYOUTS", ""))

# Once a folder is named, its tables are required.
needs_layout_tables = pytest.mark.skipif(
    not os.environ.get("TW_MMA_LAYOUTS"), reason="TW_MMA_LAYOUTS does not name a folder of AMD's layout tables"
)


def read_csv(name):
    assert (TABLES / name).exists(), f"TW_MMA_LAYOUTS names {TABLES}, which has no {name}"
    with (TABLES / name).open() as file:
        rows = list(csv.DictReader(file))
    assert rows, f"{TABLES / name} is empty"
    return rows
