# nbgrader warns if it finds no file of this name, and most students need none.
