"""`fewer methods`."""

import shutil

import click

from fewer.report._catalogue import CATALOGUE, as_markdown


@click.command()
@click.option("--markdown", is_flag=True, help="Print Markdown tables.")
def methods(markdown: bool) -> None:
    """List the methods, and when to choose each."""
    if markdown:
        click.echo(as_markdown(), nl=False)
        return
    width = max(40, min(shutil.get_terminal_size().columns, 110))
    for family, members in CATALOGUE.items():
        click.secho(f"{family}\n", bold=True, underline=True)
        for method in members:
            click.secho(f"  {method.name}", bold=True)
            for text in (
                method.what,
                f"Choose it when: {method.when}",
                f"Reconstructed: {method.reconstructed}",
            ):
                click.echo(click.wrap_text(text, width, " " * 4, " " * 6))
        click.echo()
    click.echo("Use a name as in: fewer select FILE --search ga")
