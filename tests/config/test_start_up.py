import subprocess
import sys

from django.db import migrations
from django.db.migrations.loader import MigrationLoader

from config.core.first_migration import FirstMigration
from tests.support.environment import ROOT
from tests.support.starting import child_environment, own_home

SLOW_LIBRARIES = {
    *("a2a", "botocore", "docx", "duckdb", "dulwich", "fastembed", "gepa", "litellm", "mcp"),
    *("numpy", "openai", "opentelemetry", "pymssql", "pypdf", "rjieba", "sqlglot"),
}


def test_slow_libraries_wait_for_their_first_use(tmp_path):
    code = (
        "import sys, config.asgi, config.urls, config.serving.management.commands.serve\n"
        "print(*sys.modules); from config.celery import app\n"
        "app.loader.import_default_modules(); print(*sys.modules)"
    )
    env = child_environment(own_home(tmp_path))
    output = subprocess.check_output([sys.executable, "-c", code], env=env, cwd=ROOT, text=True)

    for_the_web, with_jobs = (set(line.split()) for line in output.splitlines())
    assert "celery" not in for_the_web
    assert {"sessions.tracing.exporting", "evolution.tasks"} <= with_jobs
    assert with_jobs & SLOW_LIBRARIES == set()


def test_a_first_migration_holds_nothing_that_it_would_pass_over():
    describing = (
        migrations.CreateModel,
        migrations.AddField,
        migrations.AddIndex,
        migrations.AddConstraint,
    )
    firsts = [
        migration
        for migration in MigrationLoader(None).disk_migrations.values()
        if isinstance(migration, FirstMigration)
    ]

    assert {migration.name for migration in firsts} == {"0001_initial"}
    assert [o for m in firsts for o in m.operations if not isinstance(o, describing)] == []
