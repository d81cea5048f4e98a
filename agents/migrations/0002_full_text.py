from django.db import migrations

from agents.knowledge import full_text_schema


class Migration(migrations.Migration):
    dependencies = [("agents", "0001_initial")]

    operations = full_text_schema.OPERATIONS
