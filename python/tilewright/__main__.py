"""Runs the tilewright command that a wheel brings."""

import os
import sys
from pathlib import Path

from ._rocm import packaged_runtime


def main() -> None:
    command = Path(__file__).parent / "bin" / "tilewright"
    if not command.exists():
        sys.exit(f"{command} is missing: this copy of the package was not installed by pip")
    if runtime := packaged_runtime():
        os.environ.setdefault("ROCM_PATH", str(runtime.parents[1]))
    os.execv(command, ["tilewright", *sys.argv[1:]])


if __name__ == "__main__":
    main()
