"""Where ROCm keeps its programs."""

import os
import re
import shutil
from pathlib import Path


def rocm_programs(*names: str) -> list[str]:
    """Those that are installed, of paths such as "hipcc" or "llvm/bin/clang". ROCM_PATH's come before the PATH's."""
    named = os.environ.get("ROCM_PATH")
    root = Path(named or "/opt/rocm")
    cores = sorted(root.glob("core*"), key=lambda core: [int(n) for n in re.findall(r"\d+", core.name)], reverse=True)
    own = [str(folder / place / name) for folder in (root, *cores) for name in names for place in ("bin", "", "lib")]
    return list(dict.fromkeys(filter(None, map(shutil.which, [*own, *names] if named else [*names, *own]))))
