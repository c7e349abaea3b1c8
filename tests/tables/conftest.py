import pytest

from representer.tables import read_table


@pytest.fixture
def read(tmp_path):
    """Save text or bytes as loans.csv, and read that file."""

    def read(content, **options):
        path = tmp_path / "loans.csv"
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return read_table(path, **options)

    return read


@pytest.fixture
def column(read):
    """A file with these cells in a column "x", from row 2 on."""

    def column(*cells, separator=","):
        return read(f"x{separator}other\n" + "".join(f'"{c}"{separator}a\n' for c in cells))

    return column
