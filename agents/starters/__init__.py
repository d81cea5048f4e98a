"""Ways to start an agent other than from a blank form: a template, a copy, a description."""
