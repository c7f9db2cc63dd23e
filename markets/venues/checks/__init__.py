"""Trying the venues' public routes and sockets through the product's own readers, for `predmarket venues check`."""
