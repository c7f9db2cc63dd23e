"""Orders, risk and accounting, on paper and live."""
