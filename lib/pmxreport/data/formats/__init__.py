"""A reader for each format of file. `data/read.py` chooses among them."""
