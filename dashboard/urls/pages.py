"""Routes of a team's pages, the ways in and the manual."""

from django.urls import include, path

from dashboard.views import agents, keys, manual, markets, onboarding, opportunities, orders, overview, risk, scorecards
from dashboard.views.team import audit, members, settings, venues, x_token

tenant_pages = [
    path("", overview.overview, name="overview"),
    path("agents/new/", agents.create, name="agent-new"),
    path("agents/<slug:uid>/", agents.detail, name="agent"),
    path("agents/<slug:uid>/progress/", keys.progress, name="agent-progress"),
    path("agents/<slug:uid>/limits/", risk.limits, name="agent-limits"),
    path("agents/<slug:uid>/live/", agents.detail, {"mode": "live"}, name="agent-live"),
    path("agents/<slug:uid>/live/limits/", risk.limits, {"mode": "live"}, name="agent-live-limits"),
    path("agents/<slug:uid>/graduation/", agents.graduation, name="graduation"),
    path("agents/<slug:uid>/retire/", agents.retire, name="agent-retire"),
    path("agents/<slug:uid>/keys/new/", keys.create, name="key-new"),
    path("keys/<slug:key_uid>/revoke/", keys.revoke, name="key-revoke"),
    path("scorecards/", scorecards.leaderboard, name="scorecards"),
    path("scorecards/<slug:uid>/", scorecards.detail, name="scorecard"),
    path("orders/", orders.orders, name="orders"),
    path("orders/<slug:order_id>/cancel/", orders.cancel, name="order-cancel"),
    path("risk/", risk.show, name="risk"),
    path("risk/banner/", risk.banner, name="risk-banner"),
    path("risk/halt/", risk.halt, name="halt"),
    path("risk/halts/<slug:halt_uid>/lift/", risk.lift, name="halt-lift"),
    path("risk/alerts/dismiss/", risk.dismiss, name="alerts-dismiss"),
    path("risk/limits/<slug:mode>/", risk.limits, name="team-limits"),
    path("markets/", markets.search, name="markets"),
    path("markets/<slug:venue>/<path:market_id>/ticket/", markets.ticket, name="ticket"),
    path("markets/<slug:venue>/<path:market_id>/", markets.detail, name="market"),
    path("opportunities/", opportunities.opportunities, name="opportunities"),
    path("audit/", audit.entries, name="audit"),
    path("audit/status/", audit.status, name="audit-status"),
    path("audit/export.<slug:extension>", audit.download, name="audit-export"),
    path("venues/", venues.show, name="venues"),
    path("venues/x/", x_token.token, name="x-token"),
    path("venues/<slug:venue>/key/", venues.enter, name="venue-enter"),
    path("venues/<slug:venue>/test/", venues.retest, name="venue-test"),
    path("venues/<slug:venue>/remove/", venues.remove, name="venue-remove"),
    path("venues/<slug:venue>/withdrawal/", venues.declare_withdrawal, name="withdrawal-new"),
    path("venues/withdrawals/<slug:withdrawal_id>/cancel/", venues.cancel_withdrawal, name="withdrawal-cancel"),
    path("team/", members.members, name="team"),
    path("team/invite/", members.invite, name="invite"),
    path("team/invitations/<slug:invitation_uid>/withdraw/", members.withdraw, name="invitation-withdraw"),
    path("team/members/<int:member_id>/", members.change, name="member"),
    path("team/members/<int:member_id>/vouch/", members.vouch, name="member-vouch"),
    path("settings/", settings.show, name="settings"),
    path("settings/name/", settings.rename, name="rename"),
    path("settings/tokens/new/", settings.create_token, name="token-new"),
    path("settings/tokens/<slug:token_uid>/revoke/", settings.revoke, name="token-revoke"),
]

urlpatterns = [
    path("", onboarding.home, name="home"),
    path("setup/<token>/", onboarding.setup, name="setup"),
    path("join/<token>/", onboarding.join, name="join"),
    path("enter/<int:user_id>/<token>/", onboarding.enter, name="enter"),
    path("teams/new/", onboarding.new_team, name="team-new"),
    path("docs/", manual.contents, name="manual-contents"),
    path("docs/<slug:name>.md", manual.manual, name="manual"),
    path("t/<slug:slug>/", include(tenant_pages)),
]
