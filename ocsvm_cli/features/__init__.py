"""A table in, a matrix out: column roles, numbers, categories, missing values and scaling."""
