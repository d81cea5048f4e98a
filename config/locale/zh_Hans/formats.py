"""Figures read the same in every language. Django's Chinese formats would not group them."""

THOUSAND_SEPARATOR = ","
NUMBER_GROUPING = 3
DATETIME_FORMAT = "Y年n月j日 H:i T"
