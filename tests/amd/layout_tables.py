"""The tables of AMD's Matrix Instruction Calculator, which are not shipped. TW_MMA_LAYOUTS names their folder."""

import csv
import os
from pathlib import Path

import pytest

TABLES = Path(os.environ.get("TW_MMA_LAYOUTS", ""))

needs_layout_tables = pytest.mark.skipif(
    not (TABLES / "index.csv").exists(), reason="TW_MMA_LAYOUTS does not name a folder of AMD's layout tables"
)


def read_csv(name):
    with (TABLES / name).open() as file:
        return list(csv.DictReader(file))
