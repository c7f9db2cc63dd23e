"""Routes of the pricing, billing and revenue pages."""

from django.urls import include, path

from dashboard.views.billing import pricing, revenue, usage

tenant_pages = [
    path("", usage.show, name="billing"),
    path("usage.csv", usage.download, name="usage-export"),
    path("top-up/", usage.top_up, name="top-up"),
]
operator_pages = [
    path("", revenue.show, name="revenue"),
    path("revenue.csv", revenue.download, name="revenue-export"),
    path("credit/", revenue.credit, name="revenue-credit"),
    path("plan/", revenue.plan, name="revenue-plan"),
    path("payments/<slug:payment_uid>/", revenue.decide_payment, name="revenue-payment"),
    path("events/<uuid:usage_uid>/", revenue.decide_event, name="revenue-event"),
]

urlpatterns = [
    path("pricing/", pricing.pricing, name="pricing"),
    path("revenue/", include(operator_pages)),
    path("t/<slug:slug>/billing/", include(tenant_pages)),
]
