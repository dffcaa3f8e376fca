import click

from fairaudit.cli import output


@click.command()
@click.argument("kind", type=click.Choice(["spec", "report"]))
def schema(kind: str) -> int:
    """Print the JSON Schema of the spec or of the reports."""
    import json

    from fairaudit.results.schema import report_schema
    from fairaudit.spec.schema import spec_schema

    body = spec_schema() if kind == "spec" else report_schema()
    dialect = "https://json-schema.org/draft/2020-12/schema"
    output.show(
        json.dumps({"$schema": dialect, "title": f"fairaudit {kind}", **body}, indent=2) + "\n"
    )
    return 0
