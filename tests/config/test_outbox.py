"""Jobs, and the guard on addresses. Only loopback is ever connected to."""

import ipaddress

import pytest
from django.core.exceptions import ValidationError
from django.utils import timezone
from starlette.responses import RedirectResponse, Response

from config.core.guard import is_allowed, validate_guarded_address
from config.core.models import Notice
from config.core.notifications.outbox import queue_webhook
from tests.support.receivers import WebhookReceiver


@pytest.fixture
def receiver(db):
    with WebhookReceiver() as running:
        yield running


@pytest.fixture
def loopback_allowed(settings):
    settings.ALLOWED_NETWORKS = [ipaddress.ip_network("127.0.0.1")]


def queue(url):
    queue_webhook("key", url, "secret", event="test", data={})


def work():
    notice = Notice.objects.get()
    Notice.claim_and_perform(notice.pk)
    notice.refresh_from_db()
    return notice


@pytest.mark.parametrize("host", ["127.0.0.1", "localhost", "127.1", "2130706433", "0x7f.0.0.1"])
def test_a_local_target_is_refused_however_it_is_spelt(receiver, host):
    queue(receiver.url.replace("127.0.0.1", host))

    assert work().state in ("failed", "retrying")
    assert receiver.deliveries == []


def test_which_addresses_count_as_private():
    private = ["10.0.0.1", "172.16.0.1", "192.168.0.1", "169.254.0.1", "100.64.0.1", "0.0.0.0"]
    private += ["224.0.0.1", "::1", "::", "fe80::1", "fd00::1", "fec0::1"]
    private += ["::ffff:10.0.0.1", "64:ff9b::a00:1", "2002:a00:1::", "::10.0.0.1"]

    assert [address for address in private if is_allowed(address)] == []
    assert is_allowed("9.9.9.9")
    with pytest.raises(ValidationError, match="private or local"):
        validate_guarded_address("http://localhost/hook")


def test_settings_can_allow_a_network_and_a_notice_goes_out_once(receiver, loopback_allowed):
    for _ in range(2):
        queue(receiver.url)
        assert work().state == "done"

    assert len(receiver.deliveries) == 1


@pytest.mark.parametrize("is_deleted", [False, True])
def test_a_crash_is_logged_unless_the_job_was_deleted_under_way(
    receiver, monkeypatch, caplog, is_deleted
):
    def perform(_notice):
        if is_deleted:
            Notice.objects.all().delete()
        raise Notice.DoesNotExist

    monkeypatch.setattr(Notice, "perform", perform)
    queue(receiver.url)
    Notice.claim_and_perform(Notice.objects.get().pk)

    assert ("Traceback" in caplog.text) is not is_deleted


def test_a_redirect_is_not_followed(receiver, loopback_allowed):
    receiver.answers.append(RedirectResponse(f"{receiver.base_url}/elsewhere"))
    queue(receiver.url)

    assert (work().error, len(receiver.deliveries)) == ("The receiver answered HTTP 307.", 1)


def test_a_failing_delivery_waits_is_retried_and_at_last_fails(receiver, loopback_allowed):
    receiver.answers += [Response(status_code=500)] * 7
    queue(receiver.url)
    assert (work().state, work().attempts) == ("retrying", 1)

    for _ in range(6):
        Notice.objects.update(due_at=timezone.now())
        notice = work()

    assert (notice.state, notice.due_at) == ("failed", None)
    assert len({headers["Countersign-Delivery"] for headers, _body in receiver.deliveries}) == 1


def test_a_job_whose_worker_died_is_taken_up_again(receiver, loopback_allowed):
    queue(receiver.url)
    Notice.objects.update(state="running", attempts=1, due_at=timezone.now())

    assert work().state == "done"
