from celery import shared_task

from mcp_servers import health_check


@shared_task
def sweep_servers() -> None:
    for server_id in health_check.servers_due().values_list("pk", flat=True):
        check_server.apply_async((server_id,), expires=10)


@shared_task
def check_server(server_id: int) -> None:
    health_check.check_server(server_id)
