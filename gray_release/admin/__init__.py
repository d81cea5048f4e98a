from gray_release.admin import history, release, trials  # noqa: F401
