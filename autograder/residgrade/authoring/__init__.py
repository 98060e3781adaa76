"""Help for an author: a first assignment to edit, and a preview of any student's version."""
