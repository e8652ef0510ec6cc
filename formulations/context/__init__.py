"""The paper's stage games, written by hand in Pyomo and CVXPY."""
