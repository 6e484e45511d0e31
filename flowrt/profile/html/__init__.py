"""The report as one HTML file. docs/report.md says what it shows, and what it leaves out.

Python writes the verdict and the drawing, and packs the data. The script in page/ does the rest.
"""

from flowrt.profile.html.document import write_html

__all__ = ["write_html"]
