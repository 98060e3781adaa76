"""A fast, confined grader for nbgrader courses."""
