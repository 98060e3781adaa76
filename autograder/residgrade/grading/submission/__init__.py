"""From a student's files to notebooks that can run.

``parse`` takes the cells from a file, ``recognise`` says which released notebook it is, ``match``
finds the released cells in it, and ``repair`` rebuilds it with the instructor's tests.
"""
