"""From parameter files to report folders: kernels, papermill, staging and the manifest."""
