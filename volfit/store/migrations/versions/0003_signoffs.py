"""Who signed each run, and what they explained or approved."""

import sqlalchemy as sa
from alembic import op

revision = "0003"
down_revision = "0002"


def upgrade() -> None:
    op.create_table(
        "signoffs",
        sa.Column("id", sa.Integer, primary_key=True),
        sa.Column("name", sa.Text, nullable=False),
        sa.Column("as_of", sa.Date, nullable=False),
        sa.Column("record", sa.LargeBinary, nullable=False),
    )
    op.create_index("signoffs_by_date", "signoffs", ["name", "as_of"])
