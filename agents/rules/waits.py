from django.utils.translation import ngettext

HOUR, DAY = 60, 24 * 60


def wait_in_words(minutes: int) -> str:
    if minutes % DAY == 0:
        return ngettext("%d day", "%d days", minutes // DAY) % (minutes // DAY)
    if minutes % HOUR == 0:
        return ngettext("%d hour", "%d hours", minutes // HOUR) % (minutes // HOUR)
    return ngettext("%d minute", "%d minutes", minutes) % minutes
