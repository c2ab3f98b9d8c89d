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

    from irkit.config.sections import Config

    document = {"$schema": "https://json-schema.org/draft/2020-12/schema", **msgspec.json.schema(Config)}
    click.echo(msgspec.json.format(msgspec.json.encode(document)).decode())
