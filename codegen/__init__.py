"""The generator: from instances.yaml to kernel sources and registry tables."""
