"""What users pass, checked and made into arrays, tables and factors."""
