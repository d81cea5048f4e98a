"""Two-step sign-in for local accounts: codes from an authenticator app, and recovery codes."""
