"""OAuth's routes, named as django-oauth-toolkit names them so that its metadata finds them."""

from django.urls import path
from oauth2_provider.views import OAuthServerMetadataView

from dashboard.views.oauth_consent import authorize
from mcp_gateway.oauth import clients, discovery
from mcp_gateway.oauth.clients import REGISTRATIONS_PER_MINUTE, TOKEN_REQUESTS_PER_MINUTE, for_clients

app_name = "oauth2_provider"

_server = for_clients("GET", OAuthServerMetadataView.as_view())
_resource = for_clients("GET", discovery.resource_metadata, always=True)
_register = for_clients("POST", clients.register, per_minute=REGISTRATIONS_PER_MINUTE)
_token = for_clients("POST", clients.token, per_minute=TOKEN_REQUESTS_PER_MINUTE)
_revoke = for_clients("POST", clients.revoke, per_minute=TOKEN_REQUESTS_PER_MINUTE)

urlpatterns = [
    path(".well-known/oauth-authorization-server", _server, name="oauth-server-metadata"),
    path(f"{discovery.WELL_KNOWN}/t/<slug:slug>/mcp", _resource, name="oauth-resource-metadata"),
    path("oauth/authorize", authorize, name="authorize"),
    path("oauth/register", _register, name="dcr-register"),
    path("oauth/token", _token, name="token"),
    path("oauth/revoke", _revoke, name="revoke-token"),
]
