"""Defaults, calibration, reasons and ranking, behind `Detector`."""
