from config.core.middleware import View


def embedded_pages(get_response: View) -> View:
    return get_response


def embedded_user(get_response: View) -> View:
    return get_response
