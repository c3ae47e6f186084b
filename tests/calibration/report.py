"""A calibration chapter as its reader gets it: all its exhibits, and its findings."""

import pmxreport as pmx
from pmxreport.exhibits.exhibit import Exhibits


def everything(analysis, names=tuple(pmx.Calibration.EXHIBITS)):
    return Exhibits(each for name in names for each in getattr(analysis, name)())


def said(analysis):
    return " ".join(analysis.summary()[0].block.paragraphs)
