import pytest

from dashboard.forms.ticket import TicketForm
from dashboard.views.manual import PAGES


@pytest.mark.django_db
def test_the_manual_lists_its_pages_and_they_lead_back(client):
    contents = client.get("/docs/").text
    assert all(f'href="/docs/{name}.md"' in contents for name in PAGES)
    assert ">Scaling and monitoring</a>" in contents
    assert 'href="/docs/"' in client.get("/docs/concepts.md").text


def test_a_resting_ticket_asks_for_its_price_in_the_forms_own_words():
    typed = {"side": "buy", "outcome": "Yes", "amount": "5", "unit": "size", "rests": "on", "idempotency_key": "k"}
    assert TicketForm(typed, ["Yes", "No"]).errors == {"price": ["An order that rests needs a limit price."]}
    assert TicketForm(typed | {"price": "0.40"}, ["Yes", "No"]).is_valid()
