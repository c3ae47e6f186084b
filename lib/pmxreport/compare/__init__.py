"""What differs between two reports: the commands `diff` and `verify`."""
