def sweep() -> None:
    return None
