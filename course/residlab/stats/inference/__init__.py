"""What a fit says beyond its estimates: predictions, profile intervals and likelihood ratios."""
