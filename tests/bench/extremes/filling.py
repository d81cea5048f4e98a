"""Many finished runs, made inside PostgreSQL, for benchmarks of the pages that read them."""

from django.db import connection, transaction

from agents.models import LanguageModel
from config.accounts.models import User
from sessions.models import Run, RunSummary, RunTool, Session
from tests.support import builders

AGENTS = 20
VERSIONS = 3
USERS = 2000
DAYS = 90

# Cubes make the first agents and users the busy ones. Versions follow each other in time.
_DRAW = """
CREATE TEMPORARY TABLE drawn ON COMMIT DROP AS
SELECT id, n, agent, person, started_at, number, outcome, tool, took, version.version_id,
       CASE outcome WHEN 'failed' THEN 'failed' WHEN 'cancelled' THEN 'cancelled'
                    ELSE 'completed' END AS status
FROM (
    SELECT gen_random_uuid() AS id, n,
           (%(agents)s::bigint[])[1 + floor(power(random(), 3) * %(agent_count)s)] AS agent,
           (%(users)s::bigint[])[1 + floor(power(random(), 3) * %(user_count)s)] AS person,
           now() - interval '1 day' * %(days)s * (1 - n::float / %(count)s) AS started_at,
           1 + (n - 1)::bigint * %(versions)s / %(count)s AS number,
           CASE WHEN n %% 50021 = 0 THEN 'unfinished' WHEN n %% 47 = 0 THEN 'failed'
                WHEN n %% 101 = 0 THEN 'cancelled' WHEN n %% 31 = 0 THEN 'disliked'
                WHEN n %% 58 = 0 THEN 'tool_failed' ELSE 'success' END AS outcome,
           CASE WHEN n %% 100003 = 0 THEN 'ledger.close_year' WHEN n %% 10 = 0 THEN 'ledger.pay'
                WHEN n %% 2 = 0 THEN 'ledger.balance' END AS tool,
           (300 + power(random(), 4) * 20000)::int AS took
    FROM generate_series(1, %(count)s) AS n
) AS runs
JOIN (SELECT id AS version_id, agent_id AS agent, number FROM {versions}) AS version
USING (agent, number)
ORDER BY n
"""
_ENDED = "started_at + took * interval '1 millisecond'"


def fill_runs(count):
    """Runs over the last 90 days, each with its summary. Returns the agents, busiest first.

    The agents are agent0 to agent19, with three versions each; the users, user0 to user1999.
    """
    agents = _agents()
    users = User.objects.bulk_create(User(username=f"user{n}") for n in range(USERS))
    sizes = {"count": count, "days": DAYS, "versions": VERSIONS}
    sizes |= {"agent_count": AGENTS, "user_count": USERS}
    ids = {"agents": [agent.pk for agent in agents], "users": [user.pk for user in users]}
    with transaction.atomic(), connection.cursor() as cursor:
        cursor.execute("SELECT setseed(0.5)")
        cursor.execute(_DRAW.format(versions=agents[0].versions.model._meta.db_table), sizes | ids)
        _fill_tables(cursor)
    with connection.cursor() as cursor:
        cursor.execute("ANALYZE")
    return agents


def _agents():
    model = LanguageModel.objects.first() or builders.add_model("http://127.0.0.1:9/v1")
    agents = [builders.draft_agent(model, slug=f"agent{n}") for n in range(AGENTS)]
    for agent in agents:
        for number in range(VERSIONS):
            builders.publish(builders.change(agent, prompt=f"You pay suppliers, take {number}."))
    return agents


def _fill_tables(cursor):
    session = "md5(agent || ' ' || person)::uuid"
    pairs = "(SELECT DISTINCT agent, person FROM drawn) AS pairs"
    _insert(cursor, Session, pairs, id=session, agent_id="agent", user_id="person")
    shared = {"user_id": "person", "status": "status", "started_at": "started_at"}
    _insert(
        cursor,
        Run,
        "drawn",
        **shared,
        id="id",
        session_id=session,
        version_id="version_id",
        message_id="n::text",
        stopped_at=_ENDED,
        deadline_at=_ENDED,
        needs_summary="false",
    )
    shared |= {"run_id": "id", "agent_id": "agent", "version": "number", "outcome": "outcome"}
    _insert(
        cursor,
        RunSummary,
        "drawn",
        **shared,
        ended_at=_ENDED,
        milliseconds="took",
        input_tokens="500 + mod(n, 4000)",
        output_tokens="20 + mod(n, 400)",
        cost="(500 + mod(n, 4000)) * 0.000002",
        tool_calls="(tool IS NOT NULL)::int",
        tool_failures="(outcome = 'tool_failed')::int",
        approvals="(tool IS NOT DISTINCT FROM 'ledger.pay')::int",
        liked="CASE WHEN outcome = 'disliked' THEN false END",
    )
    _insert(cursor, RunTool, "drawn WHERE tool IS NOT NULL", **shared, tool="tool")


def _insert(cursor, model, source, **expressions):
    """Columns without an expression get their defaults. Indexes and keys are made afterwards."""
    table = model._meta.db_table
    defaults = {
        field.column: field.get_db_prep_save(field.get_default(), connection)
        for field in model._meta.concrete_fields
        if field.column not in expressions and field is not model._meta.auto_field
    }
    columns = ", ".join(f'"{column}"' for column in (*expressions, *defaults))
    values = ", ".join([*expressions.values(), *["%s"] * len(defaults)])
    cursor.execute("SET CONSTRAINTS ALL IMMEDIATE")
    cursor.execute(_SLOW_ROW_BY_ROW, {"table": table})
    removals, restorals = zip(*cursor.fetchall(), strict=True)
    cursor.execute(";".join(removals))
    cursor.execute(
        f"INSERT INTO {table} ({columns}) SELECT {values} FROM {source}", [*defaults.values()]
    )
    cursor.execute(";".join(restorals))


_SLOW_ROW_BY_ROW = """
SELECT 'DROP INDEX ' || indexrelid::regclass, pg_get_indexdef(indexrelid)
FROM pg_index WHERE indrelid = %(table)s::regclass AND NOT indisunique
UNION ALL
SELECT 'ALTER TABLE ' || conrelid::regclass || ' DROP CONSTRAINT ' || quote_ident(conname),
       'ALTER TABLE ' || conrelid::regclass || ' ADD CONSTRAINT ' || quote_ident(conname)
       || ' ' || pg_get_constraintdef(oid)
FROM pg_constraint WHERE conrelid = %(table)s::regclass AND contype = 'f'
"""
