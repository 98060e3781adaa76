from .analysis import Analysis as Analysis
from .analysis import analyse as analyse
from .analysis import read_data as read_data
from .output import check_destination as check_destination
from .output import to_html as to_html
from .output import to_json as to_json
