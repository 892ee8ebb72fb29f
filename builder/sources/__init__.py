"""What a source folder holds: footage, label files and settings."""
