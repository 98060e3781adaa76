"""From an LMS's download to ``submitted/``: archive, handins, layout, placing."""
