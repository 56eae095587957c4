"""Where the generator's own files are."""

from pathlib import Path

PACKAGE = Path(__file__).resolve().parent
TEMPLATES = PACKAGE / "templates"
HEADERS = PACKAGE / "include"
SHIPPED = PACKAGE.parent  # in a checkout and once installed, the shipped YAML lies beside the package
GENERATED = SHIPPED / "generated"
SHIPPED_INSTANCES = SHIPPED / "instances.yaml"
