"""What a Hub repository holds and has held. Its history keeps every file that it ever had, labels too."""

from pathlib import Path

import msgspec
from huggingface_hub import HfApi

from textrbl_ds.builder.pipeline.card import CARD
from textrbl_ds.builder.pipeline.footage import groups_of
from textrbl_ds.dataset.manifest import MANIFEST, MANUAL_SUBSET, SPLITS, Manifest, read_manifest
from textrbl_ds.errors import InputError

UNKNOWN = "unknown"  # in `ever_published`: labels that no manifest described


def shown_footage(manifest: Manifest) -> set[str]:
    """The hashes of the footage whose labels are in a dataset's files."""
    return {video.source_sha256 for video in manifest.videos if video.split not in manifest.hidden_splits}


class Repository:
    """A dataset repository that is empty or an earlier publication; any other is refused. It is made if need be."""

    def __init__(self, name: str, public: bool) -> None:
        self.name, self._api = name, HfApi()
        self._api.create_repo(name, repo_type="dataset", private=not public, exist_ok=True)
        if self._api.dataset_info(name).private == public:
            if public:
                raise InputError(f"{name}: it exists and is private. Make it public on the Hub, or leave out --public.")
            raise InputError(f"{name}: it exists and is public. Pass --public, or use another name.")
        self.files = self._files()
        self.manifest = read_manifest(self._download(MANIFEST)) if MANIFEST in self.files else None
        if self.files and not self.manifest:
            raise InputError(
                f"{name}: it holds files that textrbl did not publish, such as {self.files[0]}. Use a new repository."
            )

    def _files(self, revision: str | None = None) -> list[str]:
        return [
            n
            for n in self._api.list_repo_files(self.name, repo_type="dataset", revision=revision)
            if n != ".gitattributes"
        ]

    def _download(self, name: str, revision: str | None = None) -> Path:
        return Path(self._api.hf_hub_download(self.name, name, repo_type="dataset", revision=revision))

    def card(self) -> str:
        """The text of its card; empty if it has none."""
        return self._download(CARD).read_text("utf-8-sig", errors="replace") if CARD in self.files else ""

    def ever_published(self) -> set[str]:
        """The footage whose labels any commit may hold: as its manifest records, or else as its commits show."""
        if self.manifest and self.manifest.ever_published is not None:
            return set(self.manifest.ever_published)
        from huggingface_hub.errors import HfHubHTTPError

        found = shown_footage(self.manifest) if self.manifest else set()
        try:
            commits = self._api.list_repo_commits(self.name, repo_type="dataset")
        except HfHubHTTPError as error:
            if error.response.status_code != 404 or self.manifest:
                raise
            return found  # it has no branch yet
        for revision in (commit.commit_id for commit in commits):
            files = self._files(revision)
            manifest = read_manifest(self._download(MANIFEST, revision)) if MANIFEST in files else None
            listed = {file.path for file in manifest.stored_files()} if manifest else set()
            found |= shown_footage(manifest) if manifest else set()
            found |= {UNKNOWN for name in files if name.endswith(".parquet") and name not in listed}
        return found

    def check_hidden(self, manifest: Manifest, published: set[str]) -> None:
        """Raise if `manifest` would reveal hidden labels, or hide some that are among those `published`."""
        if not manifest.hidden_splits:
            if self.manifest and self.manifest.hidden_splits:
                raise InputError(
                    f"{self.name}: its test labels are hidden, and this would reveal them. Pass --hide-test-labels, or"
                    " use a new repository."
                )
            return
        leaders = groups_of([*manifest.same_footage, *(self.manifest.same_footage if self.manifest else ())])
        exposed = {leaders.get(sha256, sha256) for sha256 in published}
        for video in manifest.in_split("test"):
            if UNKNOWN in exposed or leaders.get(video.source_sha256, video.source_sha256) in exposed:
                which = "from an upload that was cut off" if UNKNOWN in exposed else f"of {video.video_id}'s footage"
                raise InputError(f"{self.name}: its history holds labels {which}. Publish to a new repository.")

    def record(self, manifest: Manifest) -> None:
        """Commit what `manifest` is about to publish before any label goes, since an upload can be cut off anywhere."""
        standing = self.manifest or manifest
        if self.manifest and self.manifest.ever_published == manifest.ever_published:
            return
        data = msgspec.structs.replace(standing, ever_published=manifest.ever_published).encode()
        self._api.upload_file(
            path_or_fileobj=data,
            path_in_repo=MANIFEST,
            repo_id=self.name,
            repo_type="dataset",
            commit_message="Begin to publish with textrbl",
        )

    def upload(self, folder: Path, manifest: Manifest) -> None:
        """Send `folder`, and delete the files of earlier publications that it lacks."""
        configs = {*manifest.config_names, *(self.manifest.config_names if self.manifest else ())}
        rows = [f"{config}/{split}/*.parquet" for config in configs for split in SPLITS]
        labels = [f"labels/{name}.parquet" for name in (*SPLITS, MANUAL_SUBSET)]
        self._api.upload_folder(
            repo_id=self.name,
            repo_type="dataset",
            folder_path=folder,
            commit_message="Publish with textrbl",
            delete_patterns=[*rows, *labels],
        )
