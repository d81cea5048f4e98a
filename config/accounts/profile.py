"""What people change about their own account."""

from axes.utils import reset as forget_failed_sign_ins
from django.db import transaction

from config.accounts.links import Purpose
from config.accounts.models import User
from config.core import audit


def has_password(user: User) -> bool:
    return bool(user.password) and user.has_usable_password()


@transaction.atomic
def set_own_password(user: User, password: str) -> None:
    """Other browsers are signed out, and links that were sent earlier stop working."""
    user.set_password(password)
    user.save(update_fields=["password"])
    user.sign_in_links.exclude(purpose=Purpose.DEMO).delete()
    forget_failed_sign_ins(username=user.username)
    audit.record("password.set", user, actor=user.username)


@transaction.atomic
def change_own_details(user: User, **details: str) -> None:
    """Any of the fields of the profile's form."""
    stored = User.objects.filter(pk=user.pk)
    before = {
        name: was for name, was in stored.values(*details).get().items() if was != details[name]
    }
    if before:
        stored.update(**details)
        change = {"before": before, "after": {name: details[name] for name in before}}
        audit.record("profile.changed", user, actor=user.username, details=change)
