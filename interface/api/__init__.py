"""The verbs, and running them over cohorts."""
