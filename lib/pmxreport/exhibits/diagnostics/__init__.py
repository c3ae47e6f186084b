"""The diagnostics chapter: prediction error by subgroup."""
