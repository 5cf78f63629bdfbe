"""The model: fitting, calibration, reasons and the saved form."""
