"""The calibration chapter: observed against predicted risk by subgroup."""
