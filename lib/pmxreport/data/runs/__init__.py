"""Whole runs of NONMEM and Monolix: their estimates, how they ended, and the records that they fitted."""
