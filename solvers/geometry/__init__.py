"""The hull of the statistics, its sides, and dependent terms."""
