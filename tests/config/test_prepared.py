"""Queries that are compiled once, on cursors that PostgreSQL's connections keep."""

import pytest
from django.db import IntegrityError, transaction

from config.accounts.models import User
from config.core.prepared import Insert, Select, Slot

insert = Insert(User)
names = Select(
    lambda: User.objects.filter(username=Slot("name", User, "username")).values_list("username"),
    keeps_plan=True,
)


def test_they_go_on_after_a_failure_and_take_values_as_text(db):
    odd = "o'brien %s $1"
    insert(User(username=odd))

    with pytest.raises(IntegrityError), transaction.atomic():
        insert(User(username=odd))
    insert(second := User(username="second"))

    assert [names(name=odd), names(name="nobody")] == [[(odd,)], []]
    assert User.objects.get(pk=second.pk).username == "second"
