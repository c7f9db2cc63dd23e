from django.db import models


class TimeInForce(models.TextChoices):
    GTC = "gtc"
    GTD = "gtd"
    IOC = "ioc"
    FOK = "fok"


RESTING = (TimeInForce.GTC, TimeInForce.GTD)
