"""From keyframes to labels on every frame, and their review."""
