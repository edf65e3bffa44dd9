"""Config, plan, execute, store."""
