"""The full-text index over passages. Put `OPERATIONS` in a migration after their table is made.

SQLite drops a table's triggers when a migration rebuilds it, so a migration that alters Passage
must end with these operations again.
"""

from typing import Any

from django.db import migrations

_ADD = "INSERT INTO agents_passage_words(rowid, words) VALUES (new.id, new.words)"
_REMOVE = (
    "INSERT INTO agents_passage_words(agents_passage_words, rowid, words) "
    "VALUES ('delete', old.id, old.words)"
)
# The words are already split and normalised, so neither database may do more than split at spaces.
_CREATE = {
    "sqlite": [
        "CREATE VIRTUAL TABLE agents_passage_words USING fts5(words, content=agents_passage, "
        "content_rowid=id, detail=none, columnsize=0, tokenize=\"ascii tokenchars '_'\")",
        f"CREATE TRIGGER agents_passage_added AFTER INSERT ON agents_passage BEGIN {_ADD}; END",
        f"CREATE TRIGGER agents_passage_gone AFTER DELETE ON agents_passage BEGIN {_REMOVE}; END",
        "INSERT INTO agents_passage_words(agents_passage_words) VALUES ('rebuild')",
    ],
    "postgresql": [
        "ALTER TABLE agents_passage ADD COLUMN lexemes tsvector GENERATED ALWAYS AS "
        "(array_to_tsvector(string_to_array(words, ' '))) STORED",
        # Every search reads the list of pending entries from end to end.
        "CREATE INDEX agents_passage_words ON agents_passage USING gin (lexemes) "
        "WITH (gin_pending_list_limit = 256)",
    ],
}
_DROP = {
    "sqlite": [
        "DROP TRIGGER IF EXISTS agents_passage_added",
        "DROP TRIGGER IF EXISTS agents_passage_gone",
        "DROP TABLE IF EXISTS agents_passage_words",
    ],
    "postgresql": ["ALTER TABLE agents_passage DROP COLUMN IF EXISTS lexemes"],
}


def drop_index(apps: Any, editor: Any) -> None:
    for statement in _DROP[editor.connection.vendor]:
        editor.execute(statement)


def create_index(apps: Any, editor: Any) -> None:
    drop_index(apps, editor)
    for statement in _CREATE[editor.connection.vendor]:
        editor.execute(statement)


OPERATIONS = [migrations.RunPython(create_index, drop_index)]
