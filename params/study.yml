# The example study. Its data are simulated, by the scripts in data/.
title: Evaluation of two models on a simulated study
study: SIM-001
authors: [A. Analyst]
version: "0.1"
date: 2026-03-31
data_cut: 2026-01-15
draft: true
signatures:
  - {role: Author, name: A. Analyst}
  - Reviewer
paper: letter
chapters:
  - model.yml
  - diagnostics.yml
  - predictive_check.yml
  - calibration.yml
subgroups: # defined once, for the chapters that list them
  - column: CRCL
    name: Renal function
    cuts: [60, 90]
    unit: mL/min
    labels: [Moderate impairment, Mild impairment, Normal]
    reference: Normal
