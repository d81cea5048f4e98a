"""Backing up, restoring and moving an embedded installation."""
