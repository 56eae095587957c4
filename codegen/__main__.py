"""python3 -m codegen"""

import sys

try:
    from codegen.cli import run
except ModuleNotFoundError as error:
    if error.name not in ("jinja2", "yaml"):
        raise
    sys.exit(
        f"codegen: error: {sys.executable} lacks Jinja2 or PyYAML; run `{sys.executable} -m pip install jinja2 pyyaml`"
        " (on Debian: apt install python3-jinja2 python3-yaml)"
    )

sys.exit(run())
