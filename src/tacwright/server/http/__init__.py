"""`tacwright serve`: checking, proving and stepping over HTTP. docs/server.md describes it."""
