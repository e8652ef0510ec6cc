"""Programs and results written out for people: text, LaTeX and HTML."""
