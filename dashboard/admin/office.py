"""The admin site. Each request is scoped to the tenants that its person oversees, superuser or not."""

from collections.abc import Callable
from functools import wraps
from typing import Any

from django.conf import settings
from django.contrib.auth.views import redirect_to_login
from django.core.exceptions import BadRequest, PermissionDenied
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.template.response import SimpleTemplateResponse, TemplateResponse
from django.urls import reverse
from django.utils.csp import CSP
from django.views.decorators.csp import csp_override
from django_scopes import scope
from unfold.admin import ModelAdmin
from unfold.sites import UnfoldAdminSite

from accounts.actors import Actor
from accounts.models import Membership, Tenant, User
from accounts.teams.roles import Power, may, memberships_of
from dashboard.auth.sign_in import require_fresh_sign_in
from dashboard.forms.base import Form
from markets import health
from markets.access import enabled_venues

# The theme's Alpine.js evaluates attributes, and its colours are an inline style. Inline scripts stay forbidden.
POLICY = settings.SECURE_CSP | {"script-src": [CSP.SELF, CSP.UNSAFE_EVAL], "style-src": [CSP.SELF, CSP.UNSAFE_INLINE]}
UNUSED_ROUTES = {"autocomplete", "view_on_site", "password_change_done"}


def overseen(request: HttpRequest) -> list[Tenant]:
    if not hasattr(request, "overseen"):
        members = memberships_of(request.user) if request.user.is_authenticated else ()
        request.overseen = [member.tenant for member in members if may(member, Power.OVERSEE)]  # type: ignore[attr-defined]
    return request.overseen  # type: ignore[attr-defined, no-any-return]


def actor_of(request: HttpRequest) -> Actor:
    assert isinstance(request.user, User)
    return Actor.of(request.user)


class RiskOffice(UnfoldAdminSite):  # type: ignore[misc]
    index_title = "Risk office"

    def has_permission(self, request: HttpRequest) -> bool:
        return bool(overseen(request)) or request.user.is_superuser

    def admin_view(self, view: Callable[..., Any], cacheable: bool = False) -> Any:
        protected = super().admin_view(view, cacheable)

        @csp_override(POLICY)
        @wraps(view)
        def scoped(request: HttpRequest, *args: Any, **kwargs: Any) -> HttpResponse:
            if not self.has_permission(request):
                return self._turn_away(request, request.get_full_path())
            selected = request.POST.getlist("_selected_action")
            if "%00" in request.get_full_path() or not all(pk.isdecimal() for pk in selected):
                raise BadRequest
            with scope(tenant=overseen(request)):
                response: HttpResponse = protected(request, *args, **kwargs)
                # Rendering runs queries too.
                return response.render() if isinstance(response, SimpleTemplateResponse) else response

        return scoped

    def get_urls(self) -> list[Any]:
        return [url for url in super().get_urls() if getattr(url, "name", None) not in UNUSED_ROUTES]

    def login(self, request: HttpRequest, extra_context: Any = None) -> HttpResponse:
        index = reverse("admin:index")
        return redirect(index) if self.has_permission(request) else self._turn_away(request, index)

    def logout(self, request: HttpRequest, extra_context: Any = None) -> Any:
        return redirect("account_logout", preserve_request=True)

    def password_change(self, request: HttpRequest, extra_context: Any = None) -> Any:
        return redirect("account_change_password")

    def _turn_away(self, request: HttpRequest, then: str) -> HttpResponse:
        if request.user.is_authenticated:
            raise PermissionDenied("The risk office is for a team's risk officers and owners.")
        return redirect_to_login(then)


site = RiskOffice()


def form_page(request: HttpRequest, template: str, title: str, **context: Any) -> TemplateResponse:
    return TemplateResponse(request, f"admin/{template}.html", site.each_context(request) | {"title": title} | context)


class ReadOnly(ModelAdmin):  # type: ignore[misc]
    """Writes go through service functions, which keep the audit trail; the admin's own log is not used."""

    show_full_result_count = False
    icon = "description"
    for_operator = False

    def has_module_permission(self, request: HttpRequest) -> bool:
        return self.has_view_permission(request)

    def has_view_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return request.user.is_superuser if self.for_operator else site.has_permission(request)

    def lookup_allowed(self, lookup: str, value: str, request: HttpRequest) -> bool:
        plain = not lookup.endswith("regex")
        return plain and bool(super().lookup_allowed(lookup, value, request))

    def has_add_permission(self, request: HttpRequest) -> bool:
        return False

    def has_change_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return False

    def has_delete_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return False

    def log_change(self, request: HttpRequest, obj: Any, message: Any) -> Any:
        return None

    def history_view(self, request: HttpRequest, object_id: str, extra_context: Any = None) -> HttpResponse:
        """An object's history is its part of the audit trail."""
        found = self.get_object(request, object_id)
        if found is None or not self.has_view_permission(request):
            raise Http404
        return redirect(reverse("admin:accounts_auditentry_changelist", query={"q": self.audit_subject(found)}))

    def audit_subject(self, found: Any) -> str:
        return str(getattr(found, "uid", ""))


class Decided(ReadOnly):
    """A row's page is one on which an officer decides something, on fresh proof of who they are."""

    template: str

    def form_for(self, row: Any, posted: Any, decision: str) -> Form:
        raise NotImplementedError

    def decide(self, row: Any, officer: Membership, decision: str, form: Form) -> str:
        """Returns what to tell the officer."""
        raise NotImplementedError

    def about(self, row: Any, officer: Membership) -> dict[str, Any]:
        raise NotImplementedError

    def change_view(
        self, request: HttpRequest, object_id: str, form_url: str = "", extra_context: Any = None
    ) -> HttpResponse:
        """Not Django's own, which would hold a transaction open while an order is sent."""
        row = self.get_object(request, object_id)
        if row is None:
            raise Http404
        with scope(tenant=row.tenant):
            officer, posting = Membership.objects.get(user=request.user.pk), request.method == "POST"
            decision = request.POST.get("decision", "")
            form = self.form_for(row, request.POST if posting else None, decision)
            if form.is_valid():
                require_fresh_sign_in(request)
                with form.showing_refusals():
                    self.message_user(request, self.decide(row, officer, decision, form))
                    return redirect(request.path)
            if posting and decision == "decline":
                errors, form = form.errors, self.form_for(row, request.POST, "")
                form.errors.clear()
                form.errors.update(errors)
            page = form_page(request, self.template, str(row), opts=self.opts, form=form, **self.about(row, officer))
            return page.render()


def navigation(request: HttpRequest) -> list[dict[str, Any]]:
    items = [
        {
            "title": model._meta.verbose_name_plural.capitalize(),
            "icon": admin.icon,
            "link": reverse(f"admin:{model._meta.app_label}_{model._meta.model_name}_changelist"),
        }
        for model, admin in sorted(site._registry.items(), key=lambda pair: pair[1].for_operator)
        if admin.has_view_permission(request)
    ]
    return [
        {"items": items},
        {"separator": True, "items": [{"title": "Dashboard", "icon": "arrow_back", "link": "/", "active": False}]},
    ]


def environment(request: HttpRequest) -> list[str]:
    modes, tone = ("Paper and live", "danger") if settings.CONFIG.live_trading_enabled else ("Paper", "info")
    return [f"{modes}, on simulated data", "warning"] if health.any_simulated(enabled_venues()) else [modes, tone]
