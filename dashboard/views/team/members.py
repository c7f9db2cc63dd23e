"""A team's members and invitations."""

import logging
from typing import Any

from django.conf import settings
from django.contrib import messages
from django.core.mail import send_mail
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect
from django.template.loader import render_to_string

from accounts import rate_limits
from accounts.models import Invitation, Membership, Role
from accounts.teams import team
from accounts.teams.roles import Power
from core.errors import Refusal
from dashboard.auth.links import invitation_link
from dashboard.forms.people import InviteForm
from dashboard.views.base import Visit, page

logger = logging.getLogger(__name__)

INVITATIONS_PER_MINUTE = 10


def _show(visit: Visit, form: InviteForm, **more: Any) -> HttpResponse:
    people = Membership.objects.select_related("user").order_by("user__email")
    invitations = team.open_invitations().order_by("email")
    return visit.render("team", members=people, invitations=invitations, roles=Role.choices, form=form, **more)


@page()
def members(visit: Visit) -> HttpResponse:
    return _show(visit, InviteForm())


@page(Power.MANAGE_TEAM, methods="POST", fresh=True)
def invite(visit: Visit) -> HttpResponse:
    form = InviteForm(visit.posted)
    if form.is_valid():
        with form.showing_refusals():
            if not rate_limits.allow(f"invitations:{visit.member.user_id}", INVITATIONS_PER_MINUTE):
                raise Refusal("rate_limited", "That is many invitations at once. Wait a minute.")
            invitation, secret = team.invite(visit.tenant, **form.cleaned_data, by=visit.member.user)
            if not _send(invitation, link := invitation_link(secret)):
                return _show(visit, InviteForm(), link=link, invited=invitation)
            messages.success(visit.request, f"An invitation is on its way to {invitation.email}.")
            return visit.redirect("team")
    return _show(visit, form)


def _send(invitation: Invitation, link: str) -> bool:
    if not settings.CONFIG.email_url:
        return False
    body = render_to_string("entrance/invitation.txt", {"invitation": invitation, "link": link})
    try:
        send_mail(f"Join {invitation.tenant} on Predmarket", body, None, [invitation.email])
    except OSError as error:
        logger.warning("An invitation could not be mailed: %s", error)
        return False
    Invitation.objects.filter(pk=invitation.pk).update(emailed=True)
    return True


@page(Power.MANAGE_TEAM, methods="POST")
def withdraw(visit: Visit, invitation_uid: str) -> HttpResponse:
    team.withdraw_invitation(get_object_or_404(Invitation, uid=invitation_uid), actor=visit.actor)
    messages.success(visit.request, "That invitation no longer works.")
    return visit.redirect("team")


@page(Power.MANAGE_TEAM, methods="POST", fresh=True)
def change(visit: Visit, member_id: int) -> HttpResponse:
    member = get_object_or_404(Membership, pk=member_id)
    try:
        if "remove" in visit.request.POST:
            team.remove_member(member, actor=visit.actor)
            messages.success(visit.request, f"{member} is no longer in {visit.tenant}.")
            if member.user == visit.member.user:
                return redirect("home")
        else:
            team.change_role(member, visit.request.POST.get("role", ""), actor=visit.actor)
            messages.success(visit.request, f"{member}'s role is saved.")
    except Refusal as refusal:
        messages.error(visit.request, refusal.reason)
    return visit.redirect("team")
