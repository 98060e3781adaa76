"""One page that tells the instructor what to teach again."""

from residgrade.feedback.insights.analysis import Insights, analyse
from residgrade.feedback.insights.page import render

__all__ = ["Insights", "analyse", "render"]
