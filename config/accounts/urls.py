from django.contrib.auth.views import LogoutView
from django.urls import path

from config.accounts import profile_views, views
from config.accounts.oidc import views as oidc
from config.accounts.second_factor import views as two_step

urlpatterns = [
    path("login/", views.SignInView.as_view(), name="login"),
    path("login/code/", views.ask_for_code, name="login-code"),
    path("oidc/start/", oidc.start, name="oidc-start"),
    path("oidc/callback/", oidc.callback, name="oidc-callback"),
    path("logout/", LogoutView.as_view(), name="logout"),
    path("language/", views.switch_language, name="set_language"),
    path("link/<str:secret>/", views.open_link),
    path("profile/", profile_views.profile, name="profile"),
    path("profile/details/", profile_views.save_details, name="profile-details"),
    path("profile/password/", profile_views.save_password, name="profile-password"),
    path("profile/two-step/begin/", two_step.begin, name="two-step-begin"),
    path("profile/two-step/", two_step.set_up, name="two-step-setup"),
    path("profile/two-step/codes/", two_step.renew_recovery_codes, name="two-step-codes"),
    path("profile/two-step/off/", two_step.turn_off, name="two-step-off"),
    path("profile/webhook/", profile_views.save_webhook, name="profile-webhook"),
    path("profile/tokens/", profile_views.issue_token, name="token-issue"),
    path("profile/tokens/<int:token_id>/revoke/", profile_views.revoke_token, name="token-revoke"),
]
