from .clusters import clusters as clusters
from .dispersion import dispersion_and_zeros as dispersion_and_zeros
from .mystery import mystery_model as mystery_model
