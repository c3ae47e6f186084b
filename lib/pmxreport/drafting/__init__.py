"""What chapters use to draft a parameter file from the columns of a user's files."""
