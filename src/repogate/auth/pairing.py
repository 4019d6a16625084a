"""The one-time code by which the consent page knows the machine's owner, and the clients that wait for it."""

import hmac
import re
import secrets
import time

from repogate.auth.grants import digest
from repogate.state import Database

PAIRING_MINUTES = 10
_GUESSES = 5
_LETTERS = "ABCDEFGHJKMNPQRSTVWXYZ23456789"  # None that reads as another.
_MOST_CLIENTS_WITHOUT_GRANT = 200


def new_code(database: Database) -> str:
    """It replaces any earlier one."""
    code = "".join(secrets.choice(_LETTERS) for _ in range(10))
    with database.writing() as connection:
        connection.execute("DELETE FROM pairing")
        row = digest(code), time.time() + PAIRING_MINUTES * 60, _GUESSES
        connection.execute("INSERT INTO pairing VALUES (?,?,?)", row)
    return f"{code[:5]}-{code[5:]}"


def redeem_code(database: Database, typed: str) -> bool:
    with database.writing() as connection:
        live = connection.execute(
            "SELECT digest FROM pairing WHERE expires > ? AND guesses_left", (time.time(),)
        )
        if (row := live.fetchone()) is None:
            return False
        is_right = hmac.compare_digest(row[0], digest(re.sub(r"[\W_]", "", typed).upper()))
        connection.execute(
            "DELETE FROM pairing" if is_right else "UPDATE pairing SET guesses_left = guesses_left - 1"
        )
        return is_right


def register_client(database: Database, client_id: str, info: str) -> None:
    """Anyone may register, so only the newest of those without a grant are kept.

    `info` holds the client's secret in clear, as the SDK compares it. Alone it opens nothing.
    """
    with database.writing(durable=False) as connection:
        connection.execute("INSERT INTO clients VALUES (?,?,0,?)", (client_id, time.time(), info))
        surplus = (
            "SELECT id FROM clients WHERE id NOT IN (SELECT client FROM grants WHERE client NOT NULL) "
            "ORDER BY created DESC LIMIT -1 OFFSET ?"
        )
        connection.execute(f"DELETE FROM clients WHERE id IN ({surplus})", (_MOST_CLIENTS_WITHOUT_GRANT,))


def client_info(database: Database, client_id: str) -> str | None:
    return next((row[0] for row in database.rows("SELECT info FROM clients WHERE id = ?", client_id)), None)
