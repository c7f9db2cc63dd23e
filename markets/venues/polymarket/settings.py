"""The operator's settings for Polymarket."""

from pydantic import Field

from core.setting_types import HttpUrl, OptionalUrl, Rate, SocketUrl, VenueSettings, VenueUse


class Settings(VenueSettings):
    polymarket_gamma_url: HttpUrl = "https://gamma-api.polymarket.com"
    polymarket_clob_url: HttpUrl = "https://clob.polymarket.com"
    polymarket_data_url: HttpUrl = "https://data-api.polymarket.com"
    polymarket_ws_url: SocketUrl = "wss://ws-subscriptions-clob.polymarket.com/ws/market"
    polymarket_geoblock_url: OptionalUrl = "https://polymarket.com/api/geoblock"
    polygon_rpc_url: OptionalUrl = Field("https://polygon.drpc.org", repr=False)
    polymarket_use: VenueUse = "public"
    polymarket_reads_per_second: Rate = 20

    api_urls = ("polymarket_gamma_url", "polymarket_clob_url", "polymarket_data_url")
    follows = {
        "polymarket_geoblock_url": ("polymarket_clob_url",),
        "polygon_rpc_url": ("polymarket_clob_url",),
        "polymarket_ws_url": ("polymarket_gamma_url", "polymarket_clob_url"),
    }
