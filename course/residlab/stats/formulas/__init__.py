"""From a formula and data to arrays: syntax, terms, variables, encoding, design."""
