"""Findings as pages for people to read. `logs.Fit.write_report` is the public way in."""
