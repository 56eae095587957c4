"""Where the generator's own files are."""

from pathlib import Path

PACKAGE = Path(__file__).resolve().parent
TEMPLATES = PACKAGE / "templates"
HEADERS = PACKAGE / "families"  # headers and kernel templates are named from here
SHIPPED = PACKAGE.parent  # in a checkout and once installed, the shipped YAML lies beside the package
GENERATED = SHIPPED / "generated"
SHIPPED_INSTANCES = SHIPPED / "instances.yaml"
LIBRARY_ARCHES = SHIPPED / "library-arches.txt"  # only once installed
