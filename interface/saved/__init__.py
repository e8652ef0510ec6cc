"""Our own file formats."""
