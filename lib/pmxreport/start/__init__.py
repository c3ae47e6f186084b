"""Start a study folder: `pmxreport init`."""
