from .marginal import marginal_mean as marginal_mean
from .mixtures import negative_binomial_moments as negative_binomial_moments
from .mixtures import zero_inflated_moments as zero_inflated_moments
