import gc


def collect_garbage_rarely() -> None:
    """By default, Python walks the modules that stay for good again and again."""
    gc.set_threshold(50_000, 20, 20)
