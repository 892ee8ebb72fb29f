"""A build: `run` calls `plan`, then a `video_job` for each video, then `commit`."""
