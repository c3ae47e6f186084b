"""The report as a Word file. Only builds that ask for it import this package, and python-docx with it."""
