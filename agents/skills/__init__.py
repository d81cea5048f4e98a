"""An agent's skills: its bindings to the catalogue, and their pins in a snapshot."""
