"""The REST calls for building and releasing agents. Running them is in `sessions.protocols`."""
