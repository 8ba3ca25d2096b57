"""Each module lists `CASES`, whose R results are recorded under its name in r_fixtures."""
