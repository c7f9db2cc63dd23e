"""Clients of the sandbox's private routes. Polymarket's official client does the signing, as an outside check."""

import base64
import json
import time
from dataclasses import replace
from decimal import Decimal
from itertools import count

from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import padding, rsa
from eth_account import Account
from polymarket._internal.actions.orders.typed_data import build_order_signature, build_order_typed_data
from polymarket._internal.actions.orders.types import BYTES32_ZERO, UnsignedOrder
from polymarket._internal.hmac import build_hmac_signature
from polymarket._internal.l1_auth import sign_api_key_auth
from polymarket._internal.wallet import wrap_deposit_wallet_session_signer_signature

V1 = {"protocol_version": "2", "exchange_address": "0xE111180000d2663C0091e4f400237545B87B996B"}
NEG_RISK = {"protocol_version": "2", "exchange_address": "0xe2222d279d744050d28e00520010520000310F59"}
V2 = {"protocol_version": "3", "exchange_address": "0xe3333700cA9d93003F00f0F71f8515005F6c00Aa"}
BOOK = {"bids": [("0.40", 100), ("0.39", 100)], "asks": [("0.42", 40), ("0.43", 60)]}

salts = count(1)


class PolymarketTrader:
    def __init__(self, http, account, market):
        self.http, self.account, self.market = http, account, market
        self.key = Account.from_key(account.secrets["private_key"])
        self.signature_type = int(account.secrets["signature_type"])
        self.credentials = self.attest("POST", "/auth/api-key").json()

    def attest(self, method, path, *, nonce=0, key=None):
        signed = sign_api_key_auth(key or self.key, chain_id=137, timestamp=int(time.time()), nonce=nonce)
        headers = {
            "POLY_ADDRESS": self.key.address,
            "POLY_SIGNATURE": signed.signature,
            "POLY_TIMESTAMP": str(signed.timestamp),
            "POLY_NONCE": str(nonce),
        }
        return self.http.request(method, "/clob" + path, headers=headers)

    def headers(self, method, path, body=None, skew=0):
        now = int(time.time()) + skew
        secret = self.credentials["secret"]
        return {
            "POLY_ADDRESS": self.key.address,
            "POLY_API_KEY": self.credentials["apiKey"],
            "POLY_PASSPHRASE": self.credentials["passphrase"],
            "POLY_TIMESTAMP": str(now),
            "POLY_SIGNATURE": build_hmac_signature(secret=secret, timestamp=now, method=method, path=path, body=body),
        }

    def send(self, method, path, body=None, **params):
        text = None if body is None else json.dumps(body)
        headers = self.headers(method, path, text)
        return self.http.request(method, "/clob" + path, content=text, params=params, headers=headers)

    def get(self, path, **params):
        return self.send("GET", path, **params).json()

    def sign(self, cash, shares, kind="GTC", side="BUY", *, outcome=0, key=None, session=None, **changes):
        funder = self.account.secrets["funder"]
        given, wanted = (
            int(Decimal(amount) * 10**6) for amount in ((cash, shares) if side == "BUY" else (shares, cash))
        )
        order = UnsignedOrder(
            chain_id=137,
            builder=BYTES32_ZERO,
            metadata=BYTES32_ZERO,
            expiration=0,
            maker=funder,
            signer=funder if self.signature_type == 3 else self.key.address,
            maker_amount=given,
            taker_amount=wanted,
            order_type=kind,
            salt=next(salts),
            side=side,
            signature_type=self.signature_type,
            timestamp=int(time.time() * 1000),
            token_id=self.market.token_ids[outcome],
            **V1,
        )
        order = replace(order, **changes)
        bare = (key or self.key).sign_typed_data(full_message=build_order_typed_data(order)).signature
        signature = build_order_signature(order, "0x" + bare.hex())
        if self.account.secrets["session_key"] == "true" if session is None else session:
            signature = wrap_deposit_wallet_session_signer_signature(self.key.address, signature)
        fields = {
            "salt": order.salt,
            "maker": order.maker,
            "signer": order.signer,
            "tokenId": order.token_id,
            "makerAmount": str(given),
            "takerAmount": str(wanted),
            "side": side,
            "signatureType": order.signature_type,
            "timestamp": str(order.timestamp),
            "expiration": str(order.expiration),
            "metadata": order.metadata,
            "builder": order.builder,
            "signature": signature,
        }
        return {"order": fields, "owner": self.credentials["apiKey"], "orderType": kind, "deferExec": False}

    def post(self, body):
        return self.send("POST", "/order", body)

    def order(self, *terms, **options):
        return self.post(self.sign(*terms, **options)).json()

    def bid(self, price, size):
        return self.post(self.sign(Decimal(price) * size, size))

    def cancel(self, order_id):
        return self.send("DELETE", "/order", {"orderID": order_id})

    def balance(self, asset_type="COLLATERAL", **params):
        row = self.get("/balance-allowance", asset_type=asset_type, signature_type=self.signature_type, **params)
        return Decimal(row["balance"]) / 10**6

    def read_order(self, order_id):
        return self.get(f"/data/order/{order_id}")

    def fills(self, **params):
        return self.get("/data/trades", **params)["data"]

    def positions(self, **params):
        return self.http.get("/data/v2/positions", params={"user": self.account.secrets["funder"], **params}).json()[
            "data"
        ]


class KalshiTrader:
    def __init__(self, http, account, market):
        self.http, self.account, self.market = http, account, market
        self.key = serialization.load_pem_private_key(account.secrets["private_key"].encode(), None)

    def headers(self, method, path, skew=0):
        now = str(int((time.time() + skew) * 1000))
        scheme = [padding.PSS(padding.MGF1(hashes.SHA256()), 32), hashes.SHA256()]
        text = f"{now}{method}/trade-api/v2{path}".encode()
        signature = self.key.sign(text, *(scheme if isinstance(self.key, rsa.RSAPrivateKey) else []))
        return {
            "KALSHI-ACCESS-KEY": self.account.secrets["key_id"],
            "KALSHI-ACCESS-TIMESTAMP": now,
            "KALSHI-ACCESS-SIGNATURE": base64.b64encode(signature).decode(),
        }

    def send(self, method, path, body=None, headers=None, **params):
        headers = self.headers(method, path) if headers is None else headers
        return self.http.request(method, "/kalshi/trade-api/v2" + path, json=body, params=params, headers=headers)

    def get(self, path, **params):
        return self.send("GET", path, **params).json()

    def order(self, side, price, size, time_in_force="good_till_canceled", **fields):
        body = {
            "ticker": self.market.id,
            "side": side,
            "price": price,
            "count": str(size),
            "time_in_force": time_in_force,
            "self_trade_prevention_type": "taker_at_cross",
        }
        return self.send("POST", "/portfolio/events/orders", body | fields)

    def bid(self, price, size):
        return self.order("bid", price, size)

    def cancel(self, order_id):
        return self.send("DELETE", f"/portfolio/events/orders/{order_id}", market_ticker=self.market.id)

    def balance(self):
        return Decimal(self.get("/portfolio/balance")["balance_dollars"])

    def read_order(self, order_id):
        return self.get(f"/portfolio/orders/{order_id}").get("order")

    def fills(self, **params):
        return self.get("/portfolio/fills", **params)["fills"]

    def positions(self, **params):
        return self.get("/portfolio/positions", **params)["market_positions"]
