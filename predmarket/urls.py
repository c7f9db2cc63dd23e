"""The root of Django's routes."""

from django.urls import include, path

from dashboard.admin.site import site
from dashboard.views.onboarding import change_email

urlpatterns = [
    path("api/v1/", include("mcp_gateway.rest.urls")),
    path("accounts/email/", change_email),
    path("accounts/", include("allauth.urls")),
    path("admin/", site.urls),
    path("", include("dashboard.urls.billing")),
    path("", include("dashboard.urls.oauth")),
    path("", include("dashboard.urls.pages")),
    path("", include("dashboard.urls.webhooks")),
]
