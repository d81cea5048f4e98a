"""What the catalogue's tools mean to agents: keys, facts, known writes and changed definitions."""
