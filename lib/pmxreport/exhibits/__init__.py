"""The parts from which all chapters make their tables and figures."""
