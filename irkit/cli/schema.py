import click


@click.command()
def schema() -> None:
    """Print the config's JSON Schema, with which editors check and complete keys.

    \b
    Example:
      irkit schema > irkit.schema.json
    and, as the config's first line:
      # yaml-language-server: $schema=irkit.schema.json
    """
    import msgspec

    from irkit.config.schema import config_schema

    click.echo(msgspec.json.format(msgspec.json.encode(config_schema())).decode())
