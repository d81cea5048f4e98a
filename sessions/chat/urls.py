from typing import Any

urlpatterns: list[Any] = []
stream_routes: list[Any] = []
