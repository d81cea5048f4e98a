"""Writing a bundle into a folder that may hold other things."""

from pathlib import Path

from django.utils.translation import gettext as _

from agents.bundles.connector_files import EXPORTED_FILE
from agents.bundles.places import Place
from agents.bundles.plain_yaml import read_yaml
from agents.bundles.reading import OWN_FILES, SETTINGS
from agents.bundles.sections import SECTIONS
from config.core.archives import Files, as_text, is_litter
from config.core.errors import Conflict, Invalid, Refusal


def write_folder(files: Files, folder: Path, *, slug: str) -> list[str]:
    """Replace this agent's earlier bundle, and touch nothing else. Returns what it removed."""
    try:
        earlier = _bundle_files_in(folder)
        _refuse_links(folder, [*earlier, *files])
        if earlier and _slug_in(folder) != slug:
            message = _("It holds %(names)s, but no bundle of “%(slug)s”. Choose another folder.")
            parts = {"names": ", ".join(earlier[:5]), "slug": slug}
            raise Conflict(Place(str(folder)).says(message % parts))
        for name, data in files.items():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).write_bytes(data)
        # Left in place, these would come back with the next import.
        outdated = [name for name in earlier if name not in files]
        for name in outdated:
            (folder / name).unlink()
    except OSError as error:
        raise Invalid(Place(str(error.filename or folder)).says(error.strerror)) from None
    return outdated


def _bundle_files_in(folder: Path) -> list[str]:
    paths = [folder / name for name in OWN_FILES]
    paths += sorted(folder.glob(EXPORTED_FILE.format("*")))
    for section in SECTIONS:
        inside = sorted((folder / section.folder).rglob("*")) if section.folder else []
        paths += [path for path in inside if section.holds(path.relative_to(folder).as_posix())]
    found = (path.relative_to(folder) for path in paths if path.is_file() or path.is_symlink())
    return [path.as_posix() for path in found if not any(map(is_litter, path.parts))]


def _refuse_links(folder: Path, names: list[str]) -> None:
    for name in names:
        path = folder.resolve() / name
        if path.resolve() != path or path.is_dir():
            raise Conflict(Place(name).says(_("A link or a folder is in the way of this file.")))


def _slug_in(folder: Path) -> object:
    try:
        text = as_text(SETTINGS, (folder / SETTINGS).read_bytes())
        settings, _place = read_yaml(SETTINGS, text, [])
    except (FileNotFoundError, Refusal):
        return None
    return settings.get("slug") if isinstance(settings, dict) else None
