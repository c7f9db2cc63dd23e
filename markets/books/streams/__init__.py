"""Books kept current over the venues' WebSockets. `keeper`, `polymarket` and `kalshi` are pure."""
