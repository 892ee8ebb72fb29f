"""The stroke-filter caption detector, stage by stage."""
