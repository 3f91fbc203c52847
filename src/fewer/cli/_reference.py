"""The commands about the published methods, which read no table: `methods` and `reproduce`."""

import shutil

import click

from fewer.cli._options import jobs_option, scheduler_option
from fewer.search._registry import CATALOGUE


@click.command()
@click.option("--markdown", is_flag=True, help="Print Markdown tables.")
def methods(markdown: bool) -> None:
    """List the methods, and when to choose each."""
    if markdown:
        click.echo(_markdown_tables(), nl=False)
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


def _markdown_tables() -> str:
    """The tables of the manual's page on methods."""
    lines = []
    for family, members in CATALOGUE.items():
        lines += [f"### {family}", "", "| name | what it is | choose it when | reconstructed |"]
        lines.append("| --- | --- | --- | --- |")
        for name, what, when, reconstructed, *_ in members:
            label = "[`auto`](auto.md)" if name == "auto" else f"`{name}`"
            lines.append(f"| {label} | {what} | {when} | {reconstructed} |")
        lines.append("")
    return "\n".join(lines)


@click.command()
@click.argument("paper", type=click.Choice(["fam-bso", "fslsfoa"]))
@click.option("--quick", is_flag=True, help="Every table in a few minutes, from too few runs to judge by.")
@click.option("--full", is_flag=True, help="The paper's own effort. Prints a time estimate first.")
@click.option("--out", "-o", metavar="DIR", help="Where to write. Default: a new folder under this one.")
@jobs_option
@click.option("--seed", metavar="N", type=click.IntRange(0, 2**32 - 2), default=0, help="Default: 0.")
@scheduler_option
def reproduce(paper: str, quick: bool, full: bool, out: str | None, n_jobs: int, seed: int) -> None:
    """Rerun a paper's experiments, and see which claims hold.

    A run that was stopped resumes when the same command is repeated. The data is read from the folder
    that FEWER_DATA names, or else downloaded.
    """
    if quick and full:
        raise click.UsageError("Give --quick or --full, not both.")
    from fewer import papers
    from fewer._core.names import printable

    effort = "quick" if quick else "full" if full else "default"
    result = papers.reproduce(paper, effort=effort, out=out, n_jobs=n_jobs, seed=seed, verbose=1)
    for claim, verdict, ours, published in result.claims.itertuples(index=False):
        click.echo(f"{verdict:<14}{claim}\n{'':<16}ours: {ours}; published: {published}")
    if quick:
        click.echo("A quick run is too small for these verdicts to count.")
    click.echo(printable(f"Tables, figures and what was reduced: {result.folder / 'index.html'}"))
