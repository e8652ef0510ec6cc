from privgame.models.maxmin.terms.bivariate import Capacity as Capacity
