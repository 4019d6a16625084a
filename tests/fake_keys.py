"""Text that is shaped like a key, made at run time so that none stands in the repository."""

import base64
import random
import string

_LETTERS = string.ascii_letters + string.digits
_UPPER = string.ascii_uppercase + "234567"
_SHAPES = {
    "aws": ("AKIA", _UPPER, 16),
    "aws session": ("ASIA", _UPPER, 16),
    "github": ("ghp_", _LETTERS, 36),
    "github app": ("ghs_", _LETTERS, 36),
    "github fine-grained": ("github_pat_", _LETTERS, 82),
    "google": ("AIza", _LETTERS, 35),
    "google oauth": ("GOCSPX-", _LETTERS, 28),
    "openai": ("sk-", _LETTERS, 48),
    "openai project": ("sk-proj-", _LETTERS + "_-", 120),
    "anthropic": ("sk-ant-api03-", _LETTERS + "_-", 95),
    "slack": ("xoxb-", _LETTERS, 40),
    "slack app": ("xapp-1-", _LETTERS, 40),
    "stripe": ("sk_live_", _LETTERS, 24),
    "stripe test": ("rk_test_", _LETTERS, 24),
    "stripe webhook": ("whsec_", _LETTERS, 32),
}
KINDS = list(_SHAPES)


def token(kind="github", seed=0):
    prefix, alphabet, length = _SHAPES[kind]
    return prefix + "7" + "".join(random.Random(f"{kind}{seed}").choices(alphabet, k=length - 1))


def private_key(seed=0, label="RSA PRIVATE KEY", headers=()):
    """Its lines: twelve full ones and a short one, between the markers."""
    body = base64.b64encode(random.Random(seed).randbytes(12 * 48 + 20)).decode()
    lines = [body[start : start + 64] for start in range(0, len(body), 64)]
    return [f"-----BEGIN {label}-----", *headers, *lines, f"-----END {label}-----"]


def shown(text, *secrets):
    """The pieces of these tokens, or lines of a private key, that the text gives away."""
    bodies = [secret for secret in secrets if not secret.startswith("-----")]
    pieces = (body[at : at + 14] for body in bodies for at in range(len(body) - 13))
    return [piece for piece in pieces if piece in text]
