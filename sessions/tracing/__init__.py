"""What happened in a run: its trace, the search for runs, and their export as spans."""
