"""`remedies`: list the changes that could mend a model, screen them, refit, and keep the best."""
