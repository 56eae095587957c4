"""The views of the table of types. They are committed, so that headers and the binding work without a build."""

from pathlib import Path

from codegen import paths
from codegen.hardware.dtypes import BIGINT, CODES, DTYPES, STORED
from codegen.render import render

_SIZE_DIGIT_BITS = 3


def views() -> dict[Path, str]:
    public = [*DTYPES.values(), *CODES.values()]
    log2_bits = {0: 3} | {dtype.code: dtype.bits.bit_length() - 1 for dtype in (*public, BIGINT)}
    sizes = sum(log2 << _SIZE_DIGIT_BITS * code for code, log2 in log2_bits.items())
    assert sizes < 1 << 64, "the sizes of the types no longer fit one word"
    header = render("dtypes.h.j2", dtypes=[*public, BIGINT], public=public, sizes=sizes)
    module = render("dtypes.py.j2", dtypes=STORED.values())
    return {paths.HEADERS / "common/abi/dtypes.h": header, paths.SHIPPED / "python/tilewright/_dtype_table.py": module}


if __name__ == "__main__":
    for path, text in views().items():
        path.write_text(text, encoding="utf-8")
