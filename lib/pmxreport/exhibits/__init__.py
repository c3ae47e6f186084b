"""Statistics made into tables, figures and captions: what notebooks call."""
