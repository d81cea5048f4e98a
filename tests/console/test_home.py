from agents.llm.offers import USUAL_PROVIDERS
from config.core.console.base import page_of
from tests.support import builders


def test_with_no_model_it_says_how_to_add_one(integrator, operator):
    page = integrator.get("/admin/").text
    assert "/admin/agents/languagemodel/add/" in page
    assert all(variable in page for variable in USUAL_PROVIDERS)
    assert "Needs the role “integrators”" in operator.get("/admin/").text


def test_a_draft_leads_to_publishing_and_then_to_the_chat(administrator, draft):
    assert page_of(draft, "publish") in administrator.get("/admin/").text
    builders.publish(draft)
    page = administrator.get("/admin/").text
    assert "/chat/payments/" in page
    assert "your first chat" not in page


def test_only_someone_without_a_password_is_asked_to_set_one(sign_in, operator):
    assert "Set a password" in operator.get("/admin/").text
    auditor = sign_in("auditor", "auditors", password="a long pass phrase")
    assert "Set a password" not in auditor.get("/admin/").text
