"""The chapter of calibration: observed against predicted risk by subgroup."""
