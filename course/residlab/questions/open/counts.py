"""The key of `counts`: Poisson residuals, their bands and their floor."""

import numpy as np

from residlab.questions import calculations, formulas, mistakes
from residlab.questions import misconceptions as belief
from residlab.questions.authoring import Question
from residlab.questions.judgement import Mistake
from residlab.questions.kinds.choice import Choice
from residlab.questions.kinds.expression import Expression
from residlab.questions.kinds.function import Function
from residlab.questions.kinds.plot import Plot

_CLAIMS = "01-bands#Worked example with four policy groups"
_KINDS = "01-bands#Three kinds of residual"
_ZERO = "02-zeros-exposure#Worked example with a zero count"
_LIMIT = "02-zeros-exposure#The deviance residual at zero"
_GROUPS = "04-trends#Worked example with three groups"

claims_pearson = Question(
    "Pearson residuals at one mean", calculations.poisson("pearson", [0, 1, 2, 4], 2), _CLAIMS
)
claims_deviance = Question(
    "Deviance residuals at one mean", calculations.poisson("deviance", [0, 1, 2, 4], 2), _CLAIMS
)
claims_reading = Question(
    "What the gaps show",
    Choice(
        "c",
        mistakes={
            belief.BANDS_MEAN_MISFIT: "a",
            belief.ANOTHER_KIND_REMOVES_BANDS: "b",
            belief.MUST_BE_NORMAL: "d",
        },
        why="Whole counts make the gaps, and four groups at one mean cannot show a trend.",
    ),
    _CLAIMS,
)
four_pearson = Question("Pearson residual at mean 4", calculations.poisson("pearson", 2, 4), _KINDS)
four_deviance = Question(
    "Deviance residual at mean 4", calculations.poisson("deviance", 2, 4), _KINDS
)

zero_raw = Question("Raw residual of a zero", calculations.poisson("raw", 0, 0.4), _ZERO)
zero_pearson = Question(
    "Pearson residual of a zero", calculations.poisson("pearson", 0, 0.4), _ZERO
)
zero_deviance = Question(
    "Deviance residual of a zero", calculations.poisson("deviance", 0, 0.4), _ZERO
)
zero_reading = Question(
    "What one zero shows",
    Choice(
        "b",
        mistakes={
            belief.ONE_POINT_DECIDES: "a",
            belief.ZEROS_MEAN_INFLATION: "c",
            belief.FLOOR_MEANS_MISFIT: "d",
        },
        why="At a mean of 0.4, two counts in three are zero.",
    ),
    _ZERO,
)
small_pearson = Question(
    "Pearson residual at mean 0.25", calculations.poisson("pearson", 0, 0.25), _ZERO
)
small_deviance = Question(
    "Deviance residual at mean 0.25", calculations.poisson("deviance", 0, 0.25), _ZERO
)
corrected_deviance = Question(
    "The residual called undefined", calculations.poisson("deviance", 0, 1.5), _LIMIT
)
deviance_floor = Question(
    "The deviance floor as a formula",
    Expression(
        "-sqrt(2 * mu)",
        symbols={"mu": (0.05, 12)},
        mistakes={
            mistakes.WRONG_SIGN.adding(mistakes.RESIDUAL_SIGN): "sqrt(2 * mu)",
            mistakes.RAW_FOR_DEVIANCE: "-mu",
            mistakes.PEARSON_FOR_DEVIANCE: "-sqrt(mu)",
            mistakes.WITHOUT_TWO: "-sqrt(mu)",
            mistakes.WITHOUT_ROOT: "-2 * mu",
            mistakes.UNDEFINED_AT_ZERO: "nan",
            mistakes.ZERO_AT_ZERO: "0",
        },
        hint="Take the limit of 2[y log(y/μ) − (y − μ)] as y falls to 0, then the negative root.",
    ),
    _LIMIT,
)
deviance_residual = Question(
    "A function for the deviance residual",
    Function(
        formulas.deviance,
        inputs=[(1, 2.5), (5, 2.5), (3, 7.2), (40, 31.0), (2, 2.0), (9, 4.0), (0, 0.3), (0, 6.0)],
        mistakes={
            **formulas.SLIPS["deviance"],
            mistakes.SIGN_DROPPED.adding(mistakes.RESIDUAL_SIGN): formulas.without_sign,
        },
        hint=formulas.HINTS["deviance"],
    ),
    _LIMIT,
)

groups_pearson = Question(
    "Average residuals in three groups",
    calculations.group_averages([[0, 0, 1, 1], [1, 1, 2, 2], [4, 4, 5, 5]], [1, 2, 3]),
    _GROUPS,
)
groups_reading = Question(
    "What three rising averages show",
    Choice(
        "d",
        mistakes={
            belief.ALL_DISCRETENESS: "a",
            belief.PATTERN_PROVES_CAUSE: "b",
            belief.ONE_GROUP_DECIDES: "c",
        },
        why="Each average has a standard error of 0.5, so chance alone could do this.",
    ),
    _GROUPS,
)
two_groups_pearson = Question(
    "Average residuals in two groups",
    calculations.group_averages([[1, 2, 2], [2, 3, 3]], [2, 2]),
    "04-trends#Group averages",
)
two_groups_direction = Question(
    "The direction of the pattern",
    Choice(
        "a",
        options="abc",
        mistakes={belief.DIRECTION_REVERSED: "b", belief.ALL_DISCRETENESS: "c"},
        why="With three counts in each group, though, the rise is well within chance.",
    ),
    "04-trends#Group averages",
)

_MEANS = np.array([0.3, 0.5, 0.7, 0.9, 1.2, 1.4, 1.7, 2.0, 2.3, 2.6, 3.0, 3.3, 3.7, 4.0])
_COUNTS = np.array([0, 1, 0, 0, 2, 1, 0, 3, 2, 1, 5, 3, 2, 6])
_AGAINST_OBSERVED = Mistake(
    "plotted against the observed counts",
    "The horizontal axis shows the observed counts. Large counts have large residuals, so that "
    "plot rises under any model. Use the fitted means.",
    "04-trends#Group averages",
)
_AXES_SWAPPED = Mistake("axes swapped", "The fitted means go across, and the residuals go up.")
bands_plot = Question(
    "A residual plot with its floor",
    Plot(
        (_MEANS, formulas.pearson(_COUNTS, _MEANS)),
        lines={"the lower boundary": lambda mean: -np.sqrt(mean)},
        ylabel="Pearson",
        mistakes={
            mistakes.RAW_FOR_PEARSON: (_MEANS, formulas.raw(_COUNTS, _MEANS)),
            mistakes.DEVIANCE_FOR_PEARSON: (_MEANS, formulas.deviance(_COUNTS, _MEANS)),
            mistakes.DIVIDED_BY_VARIANCE: (_MEANS, formulas.over_variance(_COUNTS, _MEANS)),
            _AGAINST_OBSERVED: (_COUNTS, formulas.pearson(_COUNTS, _MEANS)),
            _AXES_SWAPPED: (formulas.pearson(_COUNTS, _MEANS), _MEANS),
        },
        hint="Draw one point for each site, at its fitted mean and its Pearson residual.",
    ),
    "01-bands#Bands across fitted means",
)
banding_reading = Question(
    "Whether banding is evidence",
    Choice(
        "b",
        mistakes={
            belief.BANDS_MEAN_MISFIT: "a",
            belief.CLEAN_PLOT_PROVES_MODEL: "c",
            belief.MUST_BE_NORMAL: "d",
        },
        why="Evidence against the mean would be a sustained change in the residuals' average.",
    ),
    "01-bands#Bands across fitted means",
)
