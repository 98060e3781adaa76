"""What drills each section of the lessons. Feedback pages ask, so this imports nothing."""


def _practice(*topics: str) -> str:
    return "rl.practice({})".format(", ".join(f'"{topic}"' for topic in topics))


_TRENDS, _LINEUPS = 'rl.train("trends")', 'rl.train("lineups")'
_MYSTERY = "rl.explore.mystery_model()"

# A section that is not listed takes the line under "", which is for its lesson as a whole.
LINES = {
    "01-bands": {
        "": _practice("pearson", "deviance", "spacing"),
        "Three kinds of residual": _practice("raw", "pearson", "deviance"),
        "Bands at one fitted mean": _practice("pearson", "spacing"),
        "Band spacing": _practice("spacing"),
        "The lower boundary": _practice("zeros"),
        "Bands across fitted means": _TRENDS,
        "Why Pearson residuals centre on zero": _practice("averages"),
        "Worked example with four policy groups": _practice("pearson", "deviance"),
    },
    "02-zeros-exposure": {
        "": _practice("zeros"),
        "How many zeros to expect": _practice("expected-zeros"),
        "Exposure and offsets": _practice("exposure"),
        "Insurance claims": _practice("exposure"),
    },
    "03-stripes": {
        "": _practice("bernoulli", "upper-stripe"),
        "Residuals for a binary outcome": _practice("bernoulli"),
        "Grouped binomial counts": _practice("binomial"),
        "Funnels": _practice("raw", "pearson"),
        "Age at menarche": _practice("binomial"),
    },
    "04-trends": {
        "": _TRENDS,
        "Group averages": _practice("averages", "standard-errors"),
        "Worked example with three groups": _practice("averages"),
        "Worked example with four counts": _practice("pearson"),
        "Worked example with grouped binomial counts": _practice("binomial"),
    },
    "05-quantile-residuals": {
        "": _practice("quantile-limits", "quantile-residual"),
        "From a count to an interval": _practice("quantile-limits"),
        "Randomised quantile residuals": _practice("quantile-residual"),
        "Envelopes": _LINEUPS,
        "Lineups": _LINEUPS,
    },
    "06-dispersion-zeros": {
        "": _practice("dispersion"),
        "Where extra variance comes from": _practice("moments"),
        "Excess zeros": _practice("moments", "expected-zeros"),
        "Rootograms": "rl.explore.dispersion_and_zeros()",
        "Predictive checks": _LINEUPS,
        "When dispersion cannot be seen": _practice("bernoulli"),
    },
    "07-clusters": {
        "": "rl.explore.clusters()",
        "Conditional and marginal means": _practice("marginal-mean"),
        "The marginal mean": _practice("marginal-mean"),
        "Worked example with one clinic": _practice("marginal-mean"),
    },
    "08-reading-a-model": {"": _MYSTERY, "Five ways to misread a plot": _TRENDS},
    "09-mending-a-model": {
        "": "rl.explore.mended_model()",
        "Zero inflation or a hurdle": _practice("inflated-zeros"),
        "Counts that cannot be zero": _practice("truncated-mean", "hurdle-mean"),
        "Worked example with a hurdle": _practice("hurdle-mean"),
        "Comparing models": _practice("aic"),
        "Checking the remedy": _MYSTERY,
        "Intervals, ratios and predictions": _practice("rate-ratio"),
    },
}


def practice_line(section: str | None) -> str | None:
    """The line of Python that drills a section such as ``"01-bands#Band spacing"``.

    A section that is not in one of our lessons has none.
    """
    lesson, _, heading = (section or "").partition("#")
    lines = LINES.get(lesson, {})
    return lines.get(heading, lines.get(""))
