"""The subcommands of `kmax-gym`. Each module has a Typer `app`, and loads heavy libraries only when run."""
