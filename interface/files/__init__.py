"""The files that users bring, and the files that we write."""
