"""Runs the tilewright command that a wheel brings."""

import os
import sys
from pathlib import Path


def main() -> None:
    command = Path(__file__).parent / "bin" / "tilewright"
    if not command.exists():
        sys.exit(f"{command} is missing: this copy of the package was not installed by pip")
    os.execv(command, ["tilewright", *sys.argv[1:]])


if __name__ == "__main__":
    main()
