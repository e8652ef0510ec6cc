"""Running a maximisation on any back end. Only these modules know a library's private names."""
