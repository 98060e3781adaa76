"""What people decide: marks for written answers, and the last word on a score or a deadline.

The command line and the desk are two fronts on these operations.
"""
