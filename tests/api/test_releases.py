from tests.support import builders

AGENT = "/agents/payments"


def test_versions_are_published_listed_and_rolled_back_to(operator, publisher, draft):
    assert publisher.post(f"{AGENT}/publish", note="First").body == {"version": 1}
    seen = publisher.get(f"{AGENT}/draft").body["digest"]
    operator.patch(AGENT, prompt="Pay on Fridays.")
    assert publisher.post(f"{AGENT}/publish", reviewed_digest=seen).status_code == 409
    assert publisher.post(f"{AGENT}/publish").body == {"version": 2}
    assert publisher.post(f"{AGENT}/rollback", version=1).body == {"version": 1}

    listed = operator.get(f"{AGENT}/versions").body["results"]
    assert [(row["version"], row["live"]) for row in listed] == [(2, False), (1, True)]
    assert operator.get(f"{AGENT}/versions/2").body["content"]["prompt"] == "Pay on Fridays."
    assert operator.get(f"{AGENT}/versions/3").status_code == 404


def test_a_version_is_restored_into_the_draft(operator, draft):
    first = builders.publish(draft)
    operator.patch(AGENT, prompt="Pay on Fridays.")
    operator.post(f"{AGENT}/rules", tool="ledger.pay", mode="deny")

    assert operator.post(f"{AGENT}/versions/1/restore").body["digest"] == first.digest
    assert operator.get(f"{AGENT}/rules").body["results"] == []


def test_a_loosening_waits_for_a_second_person_who_saw_the_live_version(rest, publisher, draft):
    second = rest("publisher2", "publishers")
    builders.publish(draft)
    rule = builders.add_rule(draft, "none")

    waiting = publisher.post(f"{AGENT}/publish")
    approve = f"/reviews/{waiting.body['id']}/approve"
    assert (waiting.status_code, waiting.body["live_version"]) == (202, 1)
    assert "ledger.pay" in waiting.body["loosenings"][0]
    assert publisher.post(approve, compared_with=1).status_code == 403
    assert second.post(approve).body["field"] == "compared_with"
    assert second.post(approve, compared_with=None).status_code == 409
    assert second.post(approve, compared_with=1).body["version"] == 2

    rule.delete()
    assert publisher.post(f"{AGENT}/publish").body == {"version": 3}
    back = publisher.post(f"{AGENT}/rollback", version=2)
    assert (back.status_code, back.body["kind"]) == (202, "rollback")
    assert publisher.get(AGENT).body["version"] == 3


def test_a_request_is_rejected_with_a_reason_or_withdrawn(operator, publisher, draft):
    first = operator.post(f"{AGENT}/reviews", note="Ready").body["id"]
    assert publisher.post(f"/reviews/{first}/reject", reason=" ").body["field"] == "reason"
    assert publisher.post(f"/reviews/{first}/reject", reason="Too soon").body["state"] == "rejected"
    second = operator.post(f"{AGENT}/reviews").body["id"]

    pending = publisher.get("/reviews?state=pending&agent=payments").body["results"]
    assert [row["id"] for row in pending] == [second]
    assert operator.post(f"/reviews/{second}/withdraw").body["state"] == "withdrawn"
    assert publisher.post(f"/reviews/{second}/approve", compared_with=None).status_code == 409


def test_marking_a_write_as_a_read_waits_for_review(integrator, publisher, draft):
    held = integrator.patch("/servers/ledger/tools/pay", effect="read", timeout_seconds=5)
    assert (held.status_code, held.body["effect"], held.body["timeout_seconds"]) == (
        202,
        "write",
        5,
    )

    [request] = publisher.get("/reviews").body["results"]
    publisher.post(f"/reviews/{request['id']}/approve", compared_with=None)
    assert builders.tool("ledger.pay").effect == "read"
