import io
import zipfile

from asgiref.sync import async_to_sync
from django.apps import apps
from django.db import connection
from django.test import Client

from config.core.fields import SecretField


def places_holding(*needles):
    """Every column of every table that holds one, in any letter case. Secrets are opened first."""
    found = set()

    def look(place, value):
        raw = bytes(value) if isinstance(value, bytes | memoryview) else str(value).encode()
        found.update(f"{place}: {n}" for n in needles if n.lower().encode() in raw.lower())

    with connection.cursor() as cursor:
        for table in connection.introspection.table_names():
            cursor.execute(f"SELECT * FROM {connection.ops.quote_name(table)}")
            for row in cursor.fetchall():
                for column, value in zip(cursor.description, row, strict=True):
                    look(f"{table}.{column[0]}", value)
    for model in apps.get_models():
        for field in model._meta.local_fields:
            if isinstance(field, SecretField):
                for value in model._base_manager.values_list(field.name, flat=True):
                    look(f"{model._meta.db_table}.{field.name}", value)
    return found


def signed_in(user):
    (client := Client()).force_login(user, "config.accounts.roles.RoleBackend")
    return client


def unzipped(response):
    async def read():
        return b"".join([chunk async for chunk in response.streaming_content])

    with zipfile.ZipFile(io.BytesIO(async_to_sync(read)())) as archive:
        return {name: archive.read(name) for name in archive.namelist()}
