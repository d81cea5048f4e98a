from django.contrib.auth.views import LogoutView
from django.urls import path

from config.accounts import profile_views, views

urlpatterns = [
    path("login/", views.SignInView.as_view(), name="login"),
    path("logout/", LogoutView.as_view(), name="logout"),
    path("language/", views.switch_language, name="set_language"),
    path("link/<str:secret>/", views.open_link),
    path("profile/", profile_views.profile, name="profile"),
    path("profile/details/", profile_views.save_details, name="profile-details"),
    path("profile/password/", profile_views.save_password, name="profile-password"),
    path("profile/tokens/", profile_views.issue_token, name="token-issue"),
    path("profile/tokens/<int:token_id>/revoke/", profile_views.revoke_token, name="token-revoke"),
]
