"""Instance packs: choosing what one holds, compiling it with no build system, and writing its file."""
