"""Rules, caps and the simulator, as forms for people who do not write JSON."""
