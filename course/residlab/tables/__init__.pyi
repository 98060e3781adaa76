from .frame import read_table as read_table
from .grid import Dialect as Dialect
from .grid import Grid as Grid
from .grid import read_grid as read_grid
from .grid import to_bytes as to_bytes
from .numbers import decimal_mark as decimal_mark
from .numbers import to_number as to_number
