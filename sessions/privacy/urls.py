from django.contrib import admin
from django.urls import path

from sessions.privacy import views

urlpatterns = [
    path("accounts/profile/export/", views.export_own, name="profile-export"),
    path(
        "admin/accounts/user/<int:pk>/data/",
        admin.site.admin_view(views.personal_data),
        name="accounts_user_data",
    ),
]
