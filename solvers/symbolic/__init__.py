"""Games whose parameters are symbols: reading them, deciding claims, and deriving closed forms."""
