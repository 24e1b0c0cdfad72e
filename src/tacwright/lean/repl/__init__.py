"""The back end for releases of Lean with which the worker does not build.

It answers the worker's requests by driving leanprover-community/repl. The REPL loads imports,
elaborates users' files, finds their holes and holds proof states. `probe/` has the Lean for what
its protocol lacks: reading a text before it runs, heartbeats for one tactic, and the kernel replay.
"""
