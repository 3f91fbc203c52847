"""The package's own classifiers: Fuzzy ARTMAP, ELM and GPmtfs."""
