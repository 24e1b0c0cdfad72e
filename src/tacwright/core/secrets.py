"""The environment variables that hold keys."""

SHARED_KEY = "TACWRIGHT_API_KEY"
PROVIDER_KEYS = {
    "api.openai.com": "OPENAI_API_KEY",
    "api.anthropic.com": "ANTHROPIC_API_KEY",
    "openrouter.ai": "OPENROUTER_API_KEY",
    "generativelanguage.googleapis.com": "GEMINI_API_KEY",
}
"""These are often set for other tools, so each goes to its own host alone, and only over HTTPS."""


def is_secret(variable: str) -> bool:
    return variable.startswith(SHARED_KEY) or variable in (
        *PROVIDER_KEYS.values(),
        "RAY_AUTH_TOKEN",
    )
