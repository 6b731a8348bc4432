"""Reports: one self-contained HTML page, with its figures as SVG and its tables as CSV."""
