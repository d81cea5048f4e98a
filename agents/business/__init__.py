"""Business objects: the company's own entities, and who may use which of them in a call."""
