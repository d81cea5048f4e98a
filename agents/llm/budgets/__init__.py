"""Budgets and rate limits. Whatever asks a model does so on a `tabs.Tab`."""
