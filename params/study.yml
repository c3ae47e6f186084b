# The example study. Its data are simulated, by the scripts in data/.
title: Evaluation of two models on a simulated study
chapters:
  - diagnostics.yml
  - calibration.yml
