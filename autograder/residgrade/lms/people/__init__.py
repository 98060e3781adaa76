"""Who is in the class, and whose each submission is."""
