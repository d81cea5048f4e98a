"""Banners across the top of every page of the console. Apps register them like home panels."""

from config.core.console.panels import Panels

banners = Panels()
console_banner = banners.register
