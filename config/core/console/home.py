"""The home page is a column of panels, which each app registers from its `admin` package."""

from config.core.console.panels import Panels

_home = Panels()
home_panel = _home.register
panels_for = _home.render
