"""ln Z and its derivatives: from tables, and from samples."""
