"""The occupancy-measure program of active release."""
