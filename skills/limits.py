from django.utils.translation import gettext as _

from config.core.archives import Limits

MAX_NAME_LENGTH = 64
MAX_DESCRIPTION_LENGTH = 2000
MAX_FRONT_MATTER_LENGTH = 20_000
MAX_PATH_LENGTH = 255
MAX_SKILLS_PER_SOURCE = 500
MAX_SOURCE_FILES = 5000
MAX_SOURCE_MB = 50
FETCH_SECONDS = 240


def skill_limits() -> Limits:
    return Limits(_("skill"), files=500, megabytes=20)


def source_limits() -> Limits:
    return Limits(_("source"), MAX_SOURCE_FILES, MAX_SOURCE_MB)
