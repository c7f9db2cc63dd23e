from core.setting_types import HttpUrl, Rate, VenueSettings, VenueUse


class Settings(VenueSettings):
    fairground_api_url: HttpUrl = "http://127.0.0.1:9"
    fairground_use: VenueUse = "public"
    fairground_reads_per_second: Rate = 1000

    api_urls = ("fairground_api_url",)
