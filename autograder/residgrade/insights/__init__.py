"""One page that tells the instructor what to teach again."""

from residgrade.insights.analysis import Insights, analyse
from residgrade.insights.page import render

__all__ = ["Insights", "analyse", "render"]
