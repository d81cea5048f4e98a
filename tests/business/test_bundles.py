import pytest

from agents.bundles.exporting import export_bundle
from agents.bundles.importing import import_bundle
from agents.bundles.reading import read_bundle
from agents.models import ObjectKind
from config.accounts.caller import Caller
from config.core.errors import Invalid, Problems
from tests.support import builders
from tests.support.business import ENTITIES, add_kind, grant, stored


@pytest.fixture
def files(agent):
    kind = add_kind(on=[("ledger.pay", "payee")])
    agent.scopes.create(kind=kind, codes=["00420"])
    grant(kind, "prague", "00420")
    return export_bundle(agent, actor=builders.TRUSTED)


def load(files, old=b"", new=b"", actor=builders.TRUSTED, **options):
    assert old in files["agent.yaml"]
    edited = files | {"agent.yaml": files["agent.yaml"].replace(old, new)}
    return import_bundle(read_bundle(edited), actor=actor, **options)


def test_all_but_the_grants_travels(agent, files):
    assert b"prague" not in files["agent.yaml"]
    assert load(files).changes == []
    kind = ObjectKind.objects.get()
    for rows in (kind.scopes, kind.declarations, ObjectKind.objects):
        rows.all().delete()

    load(files, update_live=True)

    kind = ObjectKind.objects.get()
    assert stored(kind) == {code: (label, True) for code, label in ENTITIES.items()}
    assert (kind.restricted, kind.grants.count()) == (True, 0)
    assert (agent.scopes.get().codes, kind.declarations.get().path) == (["00420"], "payee")


def test_a_scope_is_a_live_value(agent, files):
    builders.change(agent.scopes.get(), codes=["DE01"])

    with pytest.raises(Problems, match=r"scope: It is “DE01” here.*--update-live"):
        load(files)
    assert agent.scopes.get().codes == ["DE01"]
    load(files, update_live=True)
    assert agent.scopes.get().codes == ["00420"]


def test_a_bundle_cannot_open_or_extend_another_persons_kind(agent, files):
    editor = builders.change(agent, owner=builders.person("editor", "operators")).owner

    for edit in ((b"restricted: true", b"restricted: false"), (b"FR01", b"US01")):
        with pytest.raises(Problems, match="Only its owners can change the kind"):
            load(files, *edit, actor=Caller.of(editor), update_live=True)


def test_a_code_that_yaml_reads_as_a_number_is_refused(files):
    with pytest.raises(Invalid, match=r"business_objects\.entity\.values"):
        load(files, b"FR01", b"1.10")
