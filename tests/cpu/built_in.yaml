# Only the instances that are always built.
version: 1
instances: []
