"""The one Laplace fitter, which fits many responses at once."""
