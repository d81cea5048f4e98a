from django.contrib.auth.decorators import login_required
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.views.decorators.cache import never_cache

from agents.knowledge.search import open_passage
from config.accounts.caller import Caller


@login_required
@never_cache
def passage(request: HttpRequest, revision_id: int, position: int) -> HttpResponse:
    hit = open_passage(revision_id, position, Caller.of(request.user))
    return render(request, "chat/passage.html", {"hit": hit})
