"""The store's tables. A change here needs a migration in migrations/versions, and a new HEAD.

A run's rows are only ever added. The plain columns are for queries; `record` holds the whole
record as zlib-compressed JSON.
"""

import sqlalchemy as sa

HEAD = "0003"
READABLE = ("0001", "0002", HEAD)  # as they are, so that a read-only store needs no upgrade


class Name(sa.TypeDecorator[str]):
    """Text from users' files. PostgreSQL holds no NUL, so there a noncharacter stands for it."""

    impl = sa.Text
    cache_ok = True

    def process_bind_param(self, value: str | None, dialect: sa.Dialect) -> str | None:
        return value.replace("\0", "\uffff") if value and dialect.name == "postgresql" else value

    def process_result_value(self, value: str | None, dialect: sa.Dialect) -> str | None:
        return value.replace("\uffff", "\0") if value and dialect.name == "postgresql" else value


metadata = sa.MetaData()

runs = sa.Table(
    "runs",
    metadata,
    sa.Column("id", sa.Integer, primary_key=True),
    sa.Column("name", sa.Text, nullable=False),
    sa.Column("as_of", sa.Date, nullable=False),
    sa.Column("revision", sa.Integer, nullable=False),
    sa.Column("created", sa.Text, nullable=False),  # ISO 8601 in UTC, as SQLite keeps no time zone
    sa.Column("fingerprint", sa.Text, nullable=False),
    sa.Column("series", sa.Integer, nullable=False),
    sa.Column("failed", sa.Integer, nullable=False),
    sa.Column("actions", sa.Integer, nullable=False),
    sa.Column("record", sa.LargeBinary, nullable=False),  # without the series
    # Every series' VaR again, in one value: scoring then reads 250 rows, and not 250 a series.
    sa.Column("forecasts", sa.LargeBinary, nullable=False),
    sa.UniqueConstraint("name", "as_of", "revision", name="one_run_per_revision"),
)

results = sa.Table(
    "results",
    metadata,
    sa.Column("run_id", sa.ForeignKey("runs.id"), primary_key=True),
    sa.Column("position", sa.Integer, primary_key=True),
    sa.Column("series", Name, nullable=False),
    sa.Column("status", sa.Text, nullable=False),
    sa.Column("volatility", sa.Double),
    sa.Column("var", sa.Double),
    sa.Column("es", sa.Double),
    sa.Column("record", sa.LargeBinary, nullable=False),
    sa.Index("results_by_series", "run_id", "series", unique=True),
)

inputs = sa.Table(
    "inputs",
    metadata,
    sa.Column("run_id", sa.ForeignKey("runs.id"), primary_key=True),
    sa.Column("role", sa.Text, primary_key=True),  # series, regressor or file
    sa.Column("name", Name, primary_key=True),
    sa.Column("header", sa.Text, nullable=False),  # JSON: what the blocks' numbers mean
    sa.Column("digests", sa.LargeBinary, nullable=False),  # of its blocks, in order
)

blocks = sa.Table(
    "blocks",
    metadata,
    sa.Column("digest", sa.LargeBinary, primary_key=True),
    sa.Column("content", sa.LargeBinary, nullable=False),
)

owners = sa.Table(  # the config file that each name's runs come from
    "owners",
    metadata,
    sa.Column("name", sa.Text, primary_key=True),
    sa.Column("config", sa.LargeBinary, nullable=False),  # its path, which need not be UTF-8
)

notices = sa.Table(  # the runs that the webhook has been told of
    "notices",
    metadata,
    sa.Column("run_id", sa.ForeignKey("runs.id"), primary_key=True),
)

signoffs = sa.Table(  # only ever added to, like the runs that they are of
    "signoffs",
    metadata,
    sa.Column("id", sa.Integer, primary_key=True),
    sa.Column("name", sa.Text, nullable=False),
    sa.Column("as_of", sa.Date, nullable=False),
    sa.Column("record", sa.LargeBinary, nullable=False),
    sa.Index("signoffs_by_date", "name", "as_of"),
)

version = sa.Table(  # alembic's record of the last migration
    "volfit_version",
    metadata,
    sa.Column("version_num", sa.String(32), nullable=False),
    sa.PrimaryKeyConstraint("version_num", name="volfit_version_pkc"),
)
