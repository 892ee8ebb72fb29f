"""What the formats share: files, folders, tables and shapes."""
