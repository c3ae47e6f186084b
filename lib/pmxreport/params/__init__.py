"""Typed parameters, read from YAML files or from a notebook's variables. Imports neither numpy nor pandas."""
