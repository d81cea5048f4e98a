import json

import pytest

from agents.llm.routes import redirect_model
from agents.models import LanguageModel
from agents.starters.describing import propose_agent
from tests.support.builders import TRUSTED


@pytest.mark.django_db
def test_a_description_follows_a_redirect(model):
    down, spare = (
        LanguageModel.objects.create(name=name, model=f"openai/{name}", api_base=model.api_base)
        for name in ("down", "spare")
    )
    redirect_model(down, spare, reason="Outage", actor=TRUSTED)
    model.will_say(json.dumps({"name": "Payments", "instructions": "Pay."}))

    propose_agent("It pays our suppliers.", down, actor=TRUSTED)

    assert [request["model"] for request in model.requests] == ["spare"]
