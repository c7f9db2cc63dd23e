"""How dates and times are written on pages."""

DATETIME_FORMAT = "j M Y, H:i:s e"
