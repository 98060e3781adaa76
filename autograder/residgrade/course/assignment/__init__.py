"""What is the same for every student: the released notebooks, their tests, points and keys."""
