"""Who may use what beyond their groups: requests, grants with an end, and restricted tools."""
