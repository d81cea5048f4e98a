from celery import shared_task

from mcp_servers import sync


@shared_task
def sweep_servers() -> None:
    for server_id in sync.servers_due().values_list("pk", flat=True):
        check_server.apply_async((server_id,), expires=10)


@shared_task
def check_server(server_id: int) -> None:
    sync.check_server(server_id)
