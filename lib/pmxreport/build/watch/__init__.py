"""`pmxreport build --watch`: build again whenever a file is saved, and show the report in a browser."""
