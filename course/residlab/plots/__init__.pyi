from . import style as style
from .style import describe as describe
from .style import subplots as subplots
