"""Checks that trust no solver: proofs, verification, the audit and the experiments."""
