"""The middleware that an agent can name: ours, and that of the installed extensions."""

from agents.code.loading import BUILT_IN_MIDDLEWARE, CodeMiddleware, installed_code


def installed_middleware() -> dict[str, CodeMiddleware]:
    """The first call imports the extensions."""
    return BUILT_IN_MIDDLEWARE | installed_code().middleware


def available_middleware() -> dict[str, str]:
    """Descriptions by name."""
    return {name: str(each.description) for name, each in installed_middleware().items()}
