"""A month's name cannot be taken for the day, and a time names its zone."""

DATE_FORMAT = "j M Y"
DATETIME_FORMAT = "j M Y, H:i T"
