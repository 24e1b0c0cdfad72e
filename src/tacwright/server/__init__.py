"""Tacwright as a service: over HTTP, and as tools for coding agents."""
