"""The `alpha` toolset: one small tool for each question, over the same services as the others."""

from mcp_gateway.calls.tool import Tool
from mcp_gateway.tools.alpha import data, intent, reads, rewards, trades, wallet, x

_ROUTABLE = (
    Tool(reads.alpha_read_markets),
    Tool(reads.alpha_read_market),
    Tool(reads.alpha_read_orderbook),
    Tool(reads.alpha_read_positions),
    Tool(reads.alpha_read_open_orders),
    Tool(reads.alpha_read_fills),
    Tool(reads.alpha_read_price_history, sold_as="get_market_history"),
    Tool(reads.alpha_read_resolution),
    Tool(reads.alpha_read_health),
    Tool(trades.alpha_trade_place_order, places_orders=True, live=True),
    Tool(trades.alpha_trade_cancel_order, cancels=True, live=True, idempotent=True),
    Tool(trades.alpha_trade_cancel_all, cancels=True, live=True, idempotent=True),
    Tool(rewards.alpha_rewards_readiness),
    Tool(rewards.alpha_rewards_markets),
    Tool(rewards.alpha_rewards_market),
    Tool(wallet.alpha_rewards_earnings),
    Tool(data.alpha_data_fees),
    Tool(data.alpha_data_token),
    Tool(data.alpha_data_tick_size),
    Tool(wallet.alpha_data_balances),
    Tool(data.alpha_data_server_time),
    Tool(x.alpha_x_health),
    Tool(x.alpha_x_rate_status),
    Tool(reads.poly_health),
)
INTENT = intent.Router(
    intent.alpha_intent, places_orders=True, live=True, targets={tool.name: tool for tool in _ROUTABLE}
)
ALPHA_TOOLS = (INTENT, *_ROUTABLE)
