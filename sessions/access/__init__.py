"""The pages on which people see their access and ask for more."""
