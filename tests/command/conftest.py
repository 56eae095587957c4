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
        done = subprocess.run([self.path, *map(str, words)], env=self.env | env, capture_output=True, text=True)
        assert done.returncode == status, done.stderr
        return done

    def json(self, *words, **env):
        return json.loads(self(*words, "--json", **env).stdout)


@pytest.fixture
def tilewright(tmp_path):
    return Command(tmp_path / "cache")


@pytest.fixture
def workload(tmp_path):
    path = tmp_path / "workload.txt"
    path.write_text("".join(f"contraction mk,kn->mn m={8 * i} n=16 k=16\n" for i in range(1, 7)))
    return path
