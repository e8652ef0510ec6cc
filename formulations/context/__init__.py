"""The stage games as Pyomo, CVXPY and HiGHS programs."""
