"""The chapter on a model's runs: its parameter table, how it ended, and run against run."""
