"""Having the agent's model name a conversation. If it cannot, the first words stay."""

import uuid

from agents.llm.budgets.tabs import Purpose, Tab
from agents.llm.once import NoAnswer, ask_once
from agents.llm.titles import title_messages
from config.core import broadcast
from config.core.jobs import JobFailed, NotYet
from sessions.approvals.inbox import changes
from sessions.files.attaching import files_of
from sessions.middleware.conversation import masker_of_session
from sessions.middleware.masked_model import LEFT_OVER
from sessions.models import Block, Run, Session
from sessions.models.run import MAX_TITLE_LENGTH, TitleTask
from sessions.organising import as_title

MAX_TOKENS = 2048
"""Models that reason need room for it."""
LENGTH_SHOWN = 1500
_DECORATION = "\"'`*#.“”「」《》。 "


def queue_title(run_id: uuid.UUID) -> None:
    TitleTask.objects.bulk_create([TitleTask(run_id=run_id)], ignore_conflicts=True)


def queue_title_again(run_id: uuid.UUID) -> None:
    """If this run has replaced the one that its conversation was named after."""
    its_runs = Run.objects.filter(session__runs=run_id, replaced_by=run_id)
    if TitleTask.objects.filter(run__in=its_runs).exists():
        queue_title(run_id)


def give_title(run_id: uuid.UUID) -> None:
    unnamed = Session.objects.filter(runs=run_id, is_renamed=False, deleted_at=None)
    runs = Run.objects.filter(pk=run_id, replaced_by=None, session__in=unnamed)
    if (run := runs.select_related("version").first()) is None or run.version is None:
        return
    if run.status == Run.Status.RUNNING:
        raise NotYet
    snapshot, blocks = run.version.snapshot, list(run.blocks.order_by("pk"))
    answers = [block.text for block in blocks if block.kind == Block.Kind.ASSISTANT]
    # Hooks may keep a message from the model, and a message without an answer may be refused.
    if snapshot.middleware or not answers:
        return
    mask = masker_of_session(snapshot, run.session_id).mask
    # Masked before it is cut, because half a number would not be recognised.
    message, answer = (mask(text)[:LENGTH_SHOWN] for text in (blocks[0].text, answers[-1]))
    files = [mask(note["name"]) for note in files_of(blocks[0].data)]
    try:
        messages = title_messages(message, files, answer)
        tab = Tab.of_agent(run.version.agent_id, Purpose.TITLE)
        reply = ask_once(snapshot.model.name, messages, max_tokens=MAX_TOKENS, tab=tab).text
    except NoAnswer:  # Its words may quote the user, and others can read a job's error.
        raise JobFailed(f"The model “{snapshot.model.name}” gave no title.") from None
    title = as_title(reply).strip(_DECORATION)
    is_usable = 0 < len(title) <= MAX_TITLE_LENGTH and not LEFT_OVER.search(title)
    still_unnamed = Session.objects.filter(pk=run.session_id, is_renamed=False, deleted_at=None)
    if is_usable and still_unnamed.update(title=title):
        broadcast.send_on_commit(changes.TOPIC, requester=run.user_id, groups=[])
