"""Polymarket's services: Gamma, the CLOB, the Data API, the market channel and Polygon."""
