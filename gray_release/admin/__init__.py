from gray_release.admin import release, trials  # noqa: F401
