"""``residlab report``: from a data file and a formula to one page, or JSON."""
