"""The `knowledge/` folder of a bundle, which is the agent's own base, and the key `knowledge`."""

import hashlib
import re
from dataclasses import dataclass
from datetime import date
from typing import Annotated, Literal

from django.utils.translation import gettext as _
from pydantic import Field, StrictInt

from agents.bundles.changes import Changes, describe
from agents.bundles.places import Place
from agents.bundles.sections import Part, Section, register
from agents.knowledge.documents import check_upload, delete_document, upload_document
from agents.knowledge.reading import Unreadable
from agents.knowledge.reading.formats import identify
from agents.knowledge.spreadsheets import in_force, is_spreadsheet
from agents.models import Agent, KnowledgeBase, KnowledgeBinding, Revision
from agents.snapshot import KnowledgePin, Snapshot
from config.accounts.caller import Caller
from config.core.blobs import read_blob
from config.core.errors import Invalid, Refusal
from config.core.shapes import Frozen

FOLDER = "knowledge/"

_IN_DATED_FOLDER = re.compile(r"([0-9]{4}-[0-9]{2}-[0-9]{2})/(.+)")


class Use(Frozen):
    use: Literal["tool", "prompt"] = "tool"
    passages: Annotated[StrictInt, Field(ge=1, le=20)] = 5


class SharedBase(Use):
    name: str = Field(pattern=r"^[-\w]+$", max_length=50)


class KnowledgeSettings(Use):
    """`use` and `passages` are those of the folder's documents."""

    bases: tuple[SharedBase, ...] = ()


@dataclass(frozen=True)
class Upload:
    name: str
    valid_from: date | None
    data: bytes
    place: Place


@register
class Knowledge(Section):
    key, shape, folder = "knowledge", KnowledgeSettings, FOLDER

    def read(self, part: Part, place: Place) -> tuple[KnowledgeSettings, list[Upload]]:
        uploads = [_as_upload(path, data) for path, data in part.files.items()]
        uploads.sort(key=lambda upload: (upload.name, upload.valid_from or date.min))
        return part.settings or KnowledgeSettings(), uploads

    def apply(
        self,
        agent: Agent,
        content: tuple[KnowledgeSettings, list[Upload]],
        place: Place,
        changes: Changes,
    ) -> None:
        settings, uploads = content
        pins = [KnowledgePin(**dict(entry)) for entry in settings.bases]
        if uploads and (base := _own_base(agent, changes)):
            _import_documents(base, uploads, changes)
            pins.append(KnowledgePin(name=base.name, use=settings.use, passages=settings.passages))
        import_knowledge_bindings(agent, pins, place / "bases", changes)

    def export(self, agent: Agent, snapshot: Snapshot) -> Part:
        """Every base by its name, with no document."""
        return self._part(snapshot, None, {})

    def export_for(self, agent: Agent, snapshot: Snapshot, actor: Caller) -> Part:
        base = KnowledgeBase.objects.filter(agent=agent).first()
        pin = next((pin for pin in snapshot.knowledge if base and pin.name == base.name), None)
        files = _files_of(base) if base and pin and base.can_be_read_by(actor) else {}
        return self._part(snapshot, pin if files else None, files)

    def _part(self, snapshot: Snapshot, own: KnowledgePin | None, files: dict[str, bytes]) -> Part:
        if not snapshot.knowledge:
            return Part()
        shared = tuple(SharedBase(**dict(pin)) for pin in snapshot.knowledge if pin != own)
        use = own.model_dump(exclude={"name"}) if own else {}
        return Part(KnowledgeSettings(bases=shared, **use), files)


def _as_upload(path: str, data: bytes) -> Upload:
    name, valid_from, place = path.removeprefix(FOLDER), None, Place(path)
    try:
        if (dated := _IN_DATED_FOLDER.fullmatch(name)) and is_spreadsheet(name):
            name, valid_from = dated[2], date.fromisoformat(dated[1])
        check_upload(name, len(data))
    except ValueError:
        raise Invalid(place.says(_("Its folder is not named after a real day."))) from None
    except Refusal as refusal:
        raise Invalid(place.says(refusal.message)) from None
    return Upload(name, valid_from, data, place)


def _own_base(agent: Agent, changes: Changes) -> KnowledgeBase | None:
    if base := KnowledgeBase.objects.filter(agent=agent).first():
        return base
    if KnowledgeBase.objects.filter(name=agent.slug).exists():
        message = _("A knowledge base “%s” exists, and it is not this agent's own.")
        changes.refuse(Place(FOLDER), message % agent.slug)
        return None
    base = KnowledgeBase(agent=agent)
    changes.save(base, {"name": agent.slug, "follows_agent": True})
    return base


def _import_documents(base: KnowledgeBase, uploads: list[Upload], changes: Changes) -> None:
    revisions = Revision.objects.filter(document__base=base).order_by("number")
    rows = revisions.values_list("document__name", "valid_from", "blob")
    stored = {(name, day): digest for name, day, digest in rows}
    for upload in uploads:
        digest = stored.get((upload.name, upload.valid_from))
        if digest and _is_stored_as(upload, digest):
            continue
        if digest and not changes.update_live:
            difference = _("It differs from the document here.")
            changes.refuse_live_change(upload.place, difference, is_key=False)
            continue
        try:
            revision = upload_document(
                base,
                upload.name,
                upload.data,
                actor=changes.actor,
                valid_from=upload.valid_from,
                accept_columns=changes.actor.is_command,
            )
        except Refusal as refusal:
            changes.refuse(upload.place, refusal.message)
        else:
            changes.made.append(_("Added %s") % describe(revision))
    for document in base.documents.exclude(name__in={upload.name for upload in uploads}):
        if changes.update_live:
            changes.made.append(_("Removed %s") % describe(document))
            delete_document(document, actor=changes.actor)
        else:
            message = _("“%s” is not in the bundle. It stays, unless live values are changed.")
            changes.notices.append(Place(FOLDER).says(message % document))


def _is_stored_as(upload: Upload, digest: str) -> bool:
    """Text is compared as it is read, because Git and editors change line endings unasked."""
    if digest == hashlib.sha256(upload.data).hexdigest():
        return True
    try:
        file = identify(upload.data, upload.name)
        return bool(file.text) and file == identify(read_blob(digest), upload.name)
    except Unreadable:
        return False


def import_knowledge_bindings(
    agent: Agent, pins: list[KnowledgePin], place: Place, changes: Changes
) -> None:
    bases = KnowledgeBase.objects.in_bulk([pin.name for pin in pins], field_name="name")
    rows = {row.base.name: row for row in agent.knowledge_bindings.select_related("base")}
    for name, pin in {pin.name: pin for pin in pins}.items():
        if name in bases:
            row = rows.pop(name, None) or KnowledgeBinding(agent=agent, base=bases[name])
            changes.save(row, {"use": pin.use, "passages": pin.passages})
        else:
            changes.refuse(place, _("There is no knowledge base “%s”.") % name)
    for row in rows.values():
        changes.delete(row)


def _files_of(base: KnowledgeBase) -> dict[str, bytes]:
    files = {}
    for document in base.documents.order_by("name").prefetch_related("revisions"):
        revisions = list(document.revisions.all())
        for revision in in_force([r for r in revisions if r.is_indexed] or revisions):
            day = f"{revision.valid_from}/" if revision.valid_from else ""
            files[f"{FOLDER}{day}{document.name}"] = read_blob(revision.blob_id)
    return files
