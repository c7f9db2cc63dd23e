"""Events and their markets: keeping them equal to the venues', and finding one."""
