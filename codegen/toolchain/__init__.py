"""What a build needs beside the sources: its arches, their compilers, and the rules that CMake follows."""
