collect_ignore = ["version-1"]  # its notebook is a stored output, and not one for nbval to run
