"""The standard form as a HiGHS, Pyomo or CVXPY program, and a user's model as the form."""
