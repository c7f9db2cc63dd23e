"""How long to keep an idle HTTP connection, for requests that cannot simply be sent again."""

# Servers often close one after five seconds. An order or a payment sent just then would have an unknown outcome.
IDLE_SECONDS = 4
