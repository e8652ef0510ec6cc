"""Reading a model of both players, in Pyomo or CVXPY, into the standard form."""
