import json
import os
import subprocess

import pytest


class Command:
    """The tilewright command, with a cache of its own and no launcher's variables."""

    def __init__(self, cache):
        self.path = os.environ["TW_COMMAND"]
        self.env = {k: v for k, v in os.environ.items() if not k.startswith(("TW_", "SLURM_", "OMPI_", "PMI_"))}
        self.env |= {"TW_CACHE_DIR": str(cache), "OMP_NUM_THREADS": "1"}

    def __call__(self, *words, status=0, **env):
        done = subprocess.run(
            [self.path, *map(str, words)], env=self.env | env, capture_output=True, text=True, stdin=subprocess.DEVNULL
        )
        assert done.returncode == status, done.stderr
        return done

    def json(self, *words, **env):
        return json.loads(self(*words, "--json", **env).stdout)

    def tune(self, *words, **env):
        """The rows of a `tune` that other work on this machine left alone, or that was repeated until it did."""
        rows = self.json("tune", *words, **env)
        for _ in range(50):
            if all(row["status"] != "disturbed" for row in rows):
                break
            again = self.json("tune", *words, **env)
            rows = [new if old["status"] == "disturbed" else old for old, new in zip(rows, again, strict=True)]
        return rows


@pytest.fixture
def tilewright(tmp_path):
    return Command(tmp_path / "cache")


@pytest.fixture
def workload(tmp_path):
    path = tmp_path / "workload.txt"
    path.write_text("".join(f"contraction mk,kn->mn m={8 * i} n=16 k=16\n" for i in range(1, 7)))
    return path
