from django.db.models import Q

from config.accounts.caller import Caller
from config.accounts.links import Purpose, create_link
from config.accounts.models import User
from config.accounts.sign_in import has_company_account


def first_admin_link(actor: Caller) -> str | None:
    """A one-time link for the administrator, for as long as none has another way in."""
    admins = User.objects.filter(is_superuser=True, is_active=True).order_by("pk")
    if admins.exclude(Q(password="") | Q(password__startswith="!")).exists():
        return None
    if any(map(has_company_account, admins)):
        return None
    admin = admins.first() or User.objects.create_superuser(_free_username())
    return create_link(admin, Purpose.SIGN_IN, actor=actor)


def _free_username() -> str:
    """Someone who is already called "admin" must not be promoted by it."""
    taken = set(
        User.objects.filter(username__startswith="admin").values_list("username", flat=True)
    )
    names = ("admin", *(f"admin{number}" for number in range(2, len(taken) + 3)))
    return next(name for name in names if name not in taken)
