"""What an observer believes, and guards that bound it."""
