"""What a problem is: validated, immutable data and its arithmetic."""
