"""From users' files to the records that are evaluated, with an account of those that are not."""
