"""`pmxreport fill`: a report's exhibits and numbers, kept up to date in a Word file that people write."""
