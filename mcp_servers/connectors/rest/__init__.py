"""Tools that are requests to a REST API."""
