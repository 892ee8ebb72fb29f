"""The paper's tables, measured on any dataset."""
