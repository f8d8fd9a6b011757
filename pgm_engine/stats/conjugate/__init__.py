"""Conjugate priors: beta for a proportion, normal for a mean, Dirichlet for several proportions.

`update` returns a posterior of the same class. It remembers the first prior and all data since, so
several updates equal one, in the estimates and in the marginal likelihood.
"""

from pgm_engine.stats.conjugate.beta import Beta
from pgm_engine.stats.conjugate.dirichlet import Dirichlet
from pgm_engine.stats.conjugate.normal import Normal

__all__ = ["Beta", "Dirichlet", "Normal"]
