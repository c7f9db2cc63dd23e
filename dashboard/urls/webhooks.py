"""Routes of a team's webhooks, under its settings."""

from django.urls import include, path

from dashboard.views.team import webhooks

of_one = [
    path("", webhooks.detail, name="webhook"),
    path("change/", webhooks.change, name="webhook-change"),
    path("rotate/", webhooks.rotate_secret, name="webhook-rotate"),
    path("pause/", webhooks.pause, {"paused": True}, name="webhook-pause"),
    path("resume/", webhooks.pause, {"paused": False}, name="webhook-resume"),
    path("remove/", webhooks.remove, name="webhook-remove"),
    path("test/", webhooks.send_test, name="webhook-test"),
    path("redeliver/", webhooks.redeliver, name="webhook-redeliver"),
    path("deliveries/<slug:delivery_id>/", webhooks.delivery, name="delivery"),
    path("deliveries/<slug:delivery_id>/redeliver/", webhooks.redeliver, name="delivery-redeliver"),
]

urlpatterns = [
    path("t/<slug:slug>/settings/webhooks/", webhooks.listing, name="webhooks"),
    path("t/<slug:slug>/settings/webhooks/new/", webhooks.create, name="webhook-new"),
    path("t/<slug:slug>/settings/webhooks/<slug:webhook_id>/", include(of_one)),
]
