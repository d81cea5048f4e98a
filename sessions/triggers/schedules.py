"""When a cron expression falls due in a time zone, and how it reads."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import UTC, datetime, time
from zoneinfo import ZoneInfo

from cronsim import CronSim, CronSimError
from django.core.exceptions import ValidationError
from django.db import models
from django.utils import timezone, translation
from django.utils.dates import WEEKDAYS
from django.utils.translation import gettext_lazy as _

from config.accounts.middleware import known_time_zones


class Repeat(models.TextChoices):
    HOURLY = "hourly", _("Every hour")
    DAILY = "daily", _("Every day")
    WEEKDAYS = "weekdays", _("Monday to Friday")
    WEEKLY = "weekly", _("Every week")
    MONTHLY = "monthly", _("Every month")
    LAST_DAY = "last_day", _("Last day of the month")
    LAST_WEEKDAY = "last_weekday", _("Last weekday of the month")
    CRON = "cron", _("By a cron expression")


_PRESETS = {
    Repeat.HOURLY: ("0 * * * *", _("Every hour, on the hour")),
    Repeat.DAILY: ("{minute} {hour} * * *", _("Every day at %(time)s")),
    Repeat.WEEKDAYS: ("{minute} {hour} * * 1-5", _("Monday to Friday at %(time)s")),
    Repeat.WEEKLY: ("{minute} {hour} * * {weekday}", _("Every %(weekday)s at %(time)s")),
    Repeat.MONTHLY: ("{minute} {hour} {day} * *", _("On day %(day)d of each month at %(time)s")),
    Repeat.LAST_DAY: ("{minute} {hour} L * *", _("On the last day of each month at %(time)s")),
    Repeat.LAST_WEEKDAY: (
        "{minute} {hour} LW * *",
        _("On the last weekday of each month at %(time)s"),
    ),
}
LAST_DAY_OF_EVERY_MONTH = 28
_PARTS = {
    "minute": r"(?P<minute>[1-5]?[0-9])",
    "hour": r"(?P<hour>1?[0-9]|2[0-3])",
    "weekday": r"(?P<weekday>[1-7])",
    "day": r"(?P<day>[1-9]|1[0-9]|2[0-8])",
}


@dataclass(frozen=True, slots=True)
class Preset:
    """A schedule that can be chosen without knowing cron."""

    repeat: Repeat
    at: time = time(9)
    weekday: int = 1
    """Monday is 1."""
    day: int = 1

    @classmethod
    def of(cls, cron: str) -> "Preset":
        for repeat, (shape, _words) in _PRESETS.items():
            if match := re.fullmatch(shape.replace("*", r"\*").format(**_PARTS), cron):
                parts = {name: int(value) for name, value in match.groupdict().items()}
                return cls(repeat, time(parts.pop("hour", 9), parts.pop("minute", 0)), **parts)
        return cls(Repeat.CRON)

    @property
    def cron(self) -> str:
        return _PRESETS[self.repeat][0].format(
            minute=self.at.minute, hour=self.at.hour, weekday=self.weekday, day=self.day
        )


def times_after(cron: str, zone: str, after: datetime) -> Iterator[datetime]:
    """In UTC, each later than the one before."""
    last = after
    for local in CronSim(cron, after.astimezone(ZoneInfo(zone))):
        # When clocks change, cronsim can give a moment twice, or one that has passed.
        if (moment := local.astimezone(UTC)) > last:
            yield (last := moment)


def in_words(cron: str) -> str:
    preset = Preset.of(cron)
    if preset.repeat != Repeat.CRON:
        weekday = WEEKDAYS[preset.weekday - 1]
        parts = {"time": f"{preset.at:%H:%M}", "weekday": weekday, "day": preset.day}
        return str(_PRESETS[preset.repeat][1]) % parts
    if (translation.get_language() or "en").startswith("en"):  # All that cronsim speaks.
        return CronSim(cron, timezone.now()).explain()
    return _("By the cron expression “%s”") % cron


def validate_cron(cron: str) -> None:
    if len(cron.split()) != 5:
        raise ValidationError(_("Give five fields: minute, hour, day of month, month, weekday."))
    try:
        schedule = CronSim(cron, timezone.now())
        schedule.explain()
        first = next(schedule, None)
    except CronSimError as error:
        raise ValidationError(_("This is no cron expression (%s).") % error) from None
    except (AssertionError, LookupError, TypeError, ValueError):  # As for "1#2/3".
        raise ValidationError(_("This is no cron expression (%s).") % cron) from None
    if first is None:
        raise ValidationError(_("There is no such date."))


def validate_time_zone(name: str) -> None:
    if name not in known_time_zones():
        raise ValidationError(_("Name a time zone, such as Asia/Shanghai or Europe/Berlin."))
