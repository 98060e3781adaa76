"""Known misreadings of a residual plot, for the wrong options of choice questions.

Examples
--------
>>> from residlab.questions import Choice, misconceptions
>>> Choice("a", mistakes={misconceptions.BANDS_MEAN_MISFIT: "b"}).mark("b").mistake
'bands mean misfit'
"""

from residlab.questions.judgement import Mistake

BANDS_MEAN_MISFIT = Mistake(
    "bands mean misfit",
    "Counts are whole numbers, so at one fitted mean only a few residuals are possible. A correct "
    "model leaves the same gaps. Look at where the points sit, not at the gaps between them.",
    "01-bands#Bands at one fitted mean",
)
STRIPES_MEAN_MISFIT = Mistake(
    "stripes mean misfit",
    "An outcome of 0 or 1 has two possible residuals, so every binary model shows two stripes. "
    "What can be wrong is the share of points on each.",
    "03-stripes#Two stripes",
)
FUNNEL_MEANS_MISFIT = Mistake(
    "a funnel means misfit",
    "A Poisson count's variance equals its mean, so raw residuals fan out under a correct model. "
    "Ask whether the funnel is still there on the Pearson scale.",
    "03-stripes#Funnels",
)
FLOOR_MEANS_MISFIT = Mistake(
    "a curved floor means misfit",
    "No count is below zero, so the zeros trace a lower edge that moves with the fitted mean. A "
    "correct model has the same edge.",
    "02-zeros-exposure#Zeros on the floor",
)
ALL_DISCRETENESS = Mistake(
    "everything is discreteness",
    "Discreteness decides which residuals are possible. It leaves their average at zero "
    "everywhere, so it cannot explain a drift in that average.",
    "04-trends#Bands or a trend",
)
MUST_BE_NORMAL = Mistake(
    "residuals must be normal",
    "Under a correct model Pearson residuals have mean 0 and variance 1, and that is all. They "
    "stay discrete and skewed, and so do deviance residuals.",
    "01-bands#Why Pearson residuals centre on zero",
)
ANOTHER_KIND_REMOVES_BANDS = Mistake(
    "another scale removes the bands",
    "Each count still gives exactly one Pearson and one deviance residual. Changing the scale "
    "moves the bands and keeps them all.",
    "01-bands#Band spacing",
)
ZEROS_MEAN_INFLATION = Mistake(
    "many zeros mean zero inflation",
    "At a small mean, zero is the likeliest count. Zeros are in excess only when there are more "
    "than the model expects, which is the sum of exp(−μ).",
    "02-zeros-exposure#How many zeros to expect",
)
WIGGLE_IS_EVIDENCE = Mistake(
    "a sparse smoother's wiggle is evidence",
    "Where there are few points, a smoother follows their noise. Check how many points lie under "
    "the bend, and whether it leaves the envelope.",
    "04-trends#Smoothers and sparse data",
)
POINTS_ARE_INDEPENDENT = Mistake(
    "clustered points are independent",
    "Points from one cluster share its effect and move together. For a covariate that is constant "
    "within clusters, the evidence is the number of clusters.",
    "07-clusters#Clustered points are not independent",
)
TARGETS_INTERCHANGEABLE = Mistake(
    "conditional and marginal are interchangeable",
    "A conditional mean includes the cluster's own effect, and a marginal mean averages over all "
    "clusters. They are different predictions, with different residuals.",
    "07-clusters#Keep the targets apart",
)
ZERO_EFFECT_IS_MARGINAL = Mistake(
    "zero random effect taken as marginal",
    "Setting the random effect to 0 gives the mean of a middling cluster. Under a log or logit "
    "link that is not the average over clusters.",
    "07-clusters#The marginal mean",
)
ONE_TARGET_IS_RIGHT = Mistake(
    "only one target is valid",
    "Both targets are valid. One asks about these clusters and the other about the population. "
    "Choose by the question, then use it on both axes.",
    "07-clusters#Conditional and marginal means",
)
PATTERN_PROVES_CAUSE = Mistake(
    "a pattern proves its cause",
    "A missing curve, a missing interaction, the wrong link and plain chance can all leave this "
    "pattern. It suggests what to try next, and no more.",
    "04-trends#What a pattern can and cannot show",
)
CLEAN_PLOT_PROVES_MODEL = Mistake(
    "a clean plot proves the model",
    "A plot shows only the departures that its axes and its sample size can reveal. Seeing none "
    "is not proof that there are none.",
    "08-reading-a-model#What a plot cannot show",
)
ONE_POINT_REJECTS = Mistake(
    "one point outside a pointwise envelope rejects",
    "A 95% pointwise envelope leaves about one point in twenty outside when the model is right. "
    "Only a simultaneous envelope makes a single point count.",
    "05-quantile-residuals#Envelopes",
)
ONE_POINT_DECIDES = Mistake(
    "one observation decides",
    "A single residual cannot show that a mean is wrong. Ask how likely the observation is under "
    "the model, and look for a pattern across many.",
    "04-trends#Bands or a trend",
)
ONE_GROUP_DECIDES = Mistake(
    "one group decides",
    "One small group can sit well off zero by chance. The evidence is how the averages move "
    "across all the ordered groups.",
    "04-trends#Group averages",
)
DIRECTION_REVERSED = Mistake(
    "direction misread",
    "A residual is observed minus fitted. Positive residuals mean that the model predicts too "
    "little, and negative ones that it predicts too much.",
    "01-bands#Three kinds of residual",
)
SHRINKAGE_IS_UNDERDISPERSION = Mistake(
    "shrinkage read as underdispersion",
    "Each cluster's estimated effect moves its fitted means towards its own counts, so conditional "
    "residuals are too small even under the true model.",
    "07-clusters#Shrinkage",
)
RESULT_TAKEN_FOR_CAUSE = Mistake(
    "a result of the response taken for its cause",
    "A column that results from the counts follows their residuals under any model, just as groups "
    "made from the counts do. Only the study's design can say which columns came first.",
    "08-reading-a-model#What a plot cannot show",
)
