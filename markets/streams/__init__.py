"""Books kept current over the venues' WebSockets."""
