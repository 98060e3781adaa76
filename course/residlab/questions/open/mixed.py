"""The key of `mixed`: binary and grouped outcomes, trends, and the two targets of a GLMM."""

from residlab.questions import calculations, mistakes
from residlab.questions import misconceptions as belief
from residlab.questions.authoring import Question
from residlab.questions.judgement import Mistake
from residlab.questions.kinds.choice import Choice
from residlab.questions.kinds.expression import Expression

_RARE = "03-stripes#Worked example with a rare outcome"
_LEVELS = "04-trends#Worked example with grouped binomial counts"
_CURVE = "04-trends#Worked example with four counts"

stripes_pearson = Question(
    "The two stripes at p = 0.05", calculations.binomial([0, 1], 0.05), _RARE
)
stripes_expected = Question(
    "Points on the upper stripe", calculations.expected_successes(0.05, 100), _RARE
)
stripes_reading = Question(
    "What two stripes show",
    Choice(
        "d",
        mistakes={
            belief.STRIPES_MEAN_MISFIT: "a",
            belief.MUST_BE_NORMAL: "b",
            belief.CLEAN_PLOT_PROVES_MODEL: "c",
        },
        why="The model itself predicts about five residuals of that size.",
    ),
    _RARE,
)
binary_pearson = Question(
    "The two stripes at p = 0.2", calculations.binomial([0, 1], 0.2), "03-stripes#Two stripes"
)
_LOWER_STRIPE = Mistake(
    "the lower stripe", "That is the stripe of the failures. Put y = 1.", "03-stripes#Two stripes"
)
upper_stripe = Question(
    "The upper stripe as a formula",
    Expression(
        "sqrt((1 - p) / p)",
        symbols={"p": (0.02, 0.98)},
        mistakes={
            mistakes.RAW_FOR_PEARSON: "1 - p",
            mistakes.DIVIDED_BY_VARIANCE: "1 / p",
            mistakes.POISSON_VARIANCE: "(1 - p) / sqrt(p)",
            mistakes.WRONG_SIGN.adding(mistakes.RESIDUAL_SIGN): "-sqrt((1 - p) / p)",
            _LOWER_STRIPE: "-sqrt(p / (1 - p))",
        },
        hint="Put y = 1 in (y − p)/√(p(1 − p)).",
    ),
    "03-stripes#Two stripes",
)
funnel_reading = Question(
    "What a funnel shows",
    Choice(
        "a",
        mistakes={
            belief.FUNNEL_MEANS_MISFIT: "b",
            belief.MUST_BE_NORMAL: "c",
            belief.CLEAN_PLOT_PROVES_MODEL: "d",
        },
        why="Raw residuals have standard deviation √μ, which grows with the mean.",
    ),
    "03-stripes#Funnels",
)

levels_pearson = Question(
    "Residuals of grouped successes",
    calculations.binomial([12, 23, 42, 55], [0.1, 0.2, 0.3, 0.4], trials=100),
    _LEVELS,
)
levels_reading = Question(
    "What four rising residuals show",
    Choice(
        "c",
        mistakes={
            belief.ALL_DISCRETENESS: "a",
            belief.DIRECTION_REVERSED: "b",
            belief.PATTERN_PROVES_CAUSE: "d",
        },
        why="The scaling also assumes that outcomes within a level are independent.",
    ),
    _LEVELS,
)
curve_pearson = Question(
    "Residuals along a predictor",
    calculations.poisson("pearson", [2, 4, 7, 9], [2, 3, 4, 5]),
    _CURVE,
)
curve_reading = Question(
    "What four observations show",
    Choice(
        "b",
        mistakes={
            belief.PATTERN_PROVES_CAUSE: "a",
            belief.ALL_DISCRETENESS: "c",
            belief.DIRECTION_REVERSED: "d",
        },
        why="None of the four is even two standard deviations from zero.",
    ),
    _CURVE,
)
trend_reading = Question(
    "What a trend against a predictor shows",
    Choice(
        ["a", "c", "e"],
        options="abcdef",
        mistakes={
            belief.ALL_DISCRETENESS: "b",
            belief.PATTERN_PROVES_CAUSE: "d",
            belief.POINTS_ARE_INDEPENDENT: "f",
        },
        hint="Think both of what could be wrong with the model, and of what else could do this.",
    ),
    "04-trends#What a pattern can and cannot show",
)
smoother_reading = Question(
    "What a bend in a smoother shows",
    Choice(
        "c",
        mistakes={
            belief.WIGGLE_IS_EVIDENCE: "a",
            belief.POINTS_ARE_INDEPENDENT: "b",
            belief.CLEAN_PLOT_PROVES_MODEL: "d",
        },
        why="Six readings from one clinic are closer to one piece of evidence than to six.",
    ),
    "04-trends#Smoothers and sparse data",
)
targets_reading = Question(
    "Conditional residuals against marginal means",
    Choice(
        "d",
        mistakes={
            belief.TARGETS_INTERCHANGEABLE: "a",
            belief.ZERO_EFFECT_IS_MARGINAL: "b",
            belief.ONE_TARGET_IS_RIGHT: "c",
        },
        why="Choose the target that fits your question, and use it on both axes.",
    ),
    "07-clusters#Keep the targets apart",
)
