"""A report's folder: its manifest, and how it is replaced whole without losing the user's files."""
