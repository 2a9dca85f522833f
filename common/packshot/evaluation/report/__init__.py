"""An evaluation as one HTML page that needs no other file, script or network."""

from packshot.evaluation.report.page import render_report

__all__ = ["render_report"]
