"""The `ocsvm` command: one module for each subcommand."""
