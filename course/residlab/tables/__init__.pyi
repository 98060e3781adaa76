from .frame import read_table as read_table
from .grid import read_grid as read_grid
