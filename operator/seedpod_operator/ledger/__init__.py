"""A study's ledger, the append-only record of what it started and how that ended, and where it is stored."""
