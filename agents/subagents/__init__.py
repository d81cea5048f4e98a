"""Agents as tools of an agent: what is pinned, checked and bundled. `sessions` runs them."""
