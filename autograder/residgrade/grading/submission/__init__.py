"""From a student's folder to notebooks that can run: intake, parse, recognise, match, repair."""
