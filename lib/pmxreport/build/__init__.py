"""From parameter files to reports: plan them, run their notebooks through papermill, and render them."""
