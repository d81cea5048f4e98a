from typing import Any

from django.urls import URLPattern

urlpatterns: list[URLPattern] = []
stream_routes: list[Any] = []
