"""The Content Security Policy of pages whose forms redirect to another site."""

from django.conf import settings
from django.views.decorators.csp import csp_override

# Browsers hold the redirect that answers a form, and each one after it, to the `form-action` of the form's page.
forms_may_leave = csp_override({name: rule for name, rule in settings.SECURE_CSP.items() if name != "form-action"})
