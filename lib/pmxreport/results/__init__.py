"""Statistics by group, computed apart from any layout. Tables, figures, summaries and DataFrames all read these."""
