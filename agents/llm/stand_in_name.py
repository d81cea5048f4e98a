"""The name that marks a model as the demo's scripted stand-in, which pages label as such."""

STAND_IN_MODEL = "scripted-stand-in"
