"""The estimators: pure functions on arrays. docs/methods.md has the formulas."""
