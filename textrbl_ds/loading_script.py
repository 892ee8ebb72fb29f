"""The dataset as a `GeneratorBasedBuilder`.

`datasets` 4.0 and later run no script from a dataset's folder, so this one lives here and is called directly:

    builder = TextRBL(config_name="blur", data_dir="textrbl")
    builder.download_and_prepare()
    rows = builder.as_dataset(split="test")
"""

from collections.abc import Iterator
from typing import Any

import datasets

from textrbl_ds._util.files import PathLike
from textrbl_ds.dataset import Dataset, schema
from textrbl_ds.dataset.images import parquet_file
from textrbl_ds.dataset.loading import content_hash
from textrbl_ds.defaults import DEFAULT_FOLDER, RAW


class TextRBL(datasets.GeneratorBasedBuilder):  # type: ignore[misc]
    """`config_name` is one of the dataset's configs, and `data_dir` its folder or Hub id."""

    DEFAULT_WRITER_BATCH_SIZE = 64

    def __init__(self, config_name: str | None = None, data_dir: PathLike | None = None, **options: Any) -> None:
        self.source = Dataset(data_dir or DEFAULT_FOLDER)
        name = self.source.config(config_name or RAW).name
        options["hash"] = content_hash(self.source.manifest, name)
        super().__init__(config_name=name, **options)

    def _info(self) -> Any:
        features = datasets.Features.from_dict(schema.features(schema.row_in(self.source.manifest.format_version)))
        return datasets.DatasetInfo(
            description="Scene text video in paired sharp and degraded versions.", features=features
        )

    def _split_generators(self, dl_manager: object) -> list[Any]:
        return [datasets.SplitGenerator(split, gen_kwargs={"split": split}) for split in self.source.manifest.splits]

    def _generate_examples(self, split: str) -> Iterator[tuple[int, dict[str, Any]]]:
        for video in self.source.videos(split):
            with parquet_file(self.source.rows_file(video, self.config.name)) as file:
                for group in range(file.num_row_groups):
                    for row in file.read_row_group(group).to_pylist():
                        yield row["image_id"], row
