"""What all four agents share: a handbook, tools, retrieval and stored conversations."""

import json
import sqlite3
from pathlib import Path

HANDBOOK = (Path(__file__).parent / "handbook.md").read_text(encoding="utf-8")
ORDER = {"type": "object", "properties": {"order": {"type": "string"}}, "required": ["order"]}

database = sqlite3.connect(":memory:")
database.executescript("""
    CREATE TABLE conversations (customer TEXT PRIMARY KEY, messages TEXT);
    CREATE TABLE articles (topic TEXT, body TEXT);
    INSERT INTO articles VALUES
        ('parcel', 'Storms are delaying parcels to the islands by two days.'),
        ('refund', 'Refunds to cards are taking one day longer than usual.'),
        ('stock', 'Ladders and blue jackets are due back next week.');
""")


def search(question: str) -> str:
    rows = database.execute("SELECT body FROM articles WHERE instr(?, topic)", [question])
    return "\n".join(body for (body,) in rows)


def run_tool(name: str, arguments: dict) -> str:
    """Check here what the customer may do, and not by leaving a tool out of the request."""
    state = {"track": "is on its way", "refund": "has been refunded"}[name]
    return f"Order {arguments['order']} {state}."


def load(customer: str) -> list[dict]:
    query = "SELECT messages FROM conversations WHERE customer = ?"
    row = database.execute(query, [customer]).fetchone()
    return json.loads(row[0]) if row else []


def save(customer: str, messages: list[dict]) -> None:
    database.execute("REPLACE INTO conversations VALUES (?, ?)", [customer, json.dumps(messages)])
