"""Proofs that trust no solver, no formulation and not the compiler."""
