"""The demo: a small freight-finance company, its ledger and its agents."""
