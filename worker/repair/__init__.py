"""The commands for when something went wrong: doctor, dead letters and backfill."""
