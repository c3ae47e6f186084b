# The example study. Its data are simulated, by data/simulate.py.
title: Evaluation of two models on a simulated study
chapters:
  - diagnostics.yml
  - calibration.yml
