from ivbandit.logs._batch import joined
from ivbandit.logs._table import Table
from ivbandit.tables import ReadOptions


def read(log, *names, groups=(), choices=None, known=None, **options):
    """The complete rows by column, with categories as their labels, and the table."""
    table = Table(
        log, ReadOptions(**options), flexible=names, groups=groups, choices=choices, known=known
    )
    batch, columns = joined(list(table.batches())), {}
    for name in (*names, *(known or ())):
        labels, values = table.categories.get(name), batch.columns[name].tolist()
        columns[name] = [labels[int(code)] for code in values] if labels else values
    for name in groups:
        columns[name] = [table.groups[name][code] for code in batch.group(name)]
    table.rows = batch.rows.tolist()
    return columns, table
