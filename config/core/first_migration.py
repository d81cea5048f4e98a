from django.db import migrations
from django.db.backends.base.schema import BaseDatabaseSchemaEditor
from django.db.migrations.state import ProjectState


class FirstMigration(migrations.Migration):
    """Makes an app's tables from the state that its operations end in.

    Django rebuilds every related model after each operation, which for this many models takes
    fifteen seconds. It is only for operations that describe new models: no SQL and no data.
    """

    initial = True

    def apply(
        self,
        project_state: ProjectState,
        schema_editor: BaseDatabaseSchemaEditor,
        collect_sql: bool = False,
    ) -> ProjectState:
        unbuilt = ProjectState(dict(project_state.models), project_state.real_apps)
        state = self.mutate_state(unbuilt)
        for operation in self.operations:
            if isinstance(operation, migrations.CreateModel):
                operation.database_forwards(self.app_label, schema_editor, state, state)
        return state
