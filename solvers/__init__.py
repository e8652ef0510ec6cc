"""Stage solvers, back ends, outer loops and learners."""
