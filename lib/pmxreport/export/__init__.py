"""From executed notebooks to documents. Imports neither numpy, pandas nor matplotlib."""
